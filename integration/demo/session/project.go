package session

import (
	"embed"
	"io/fs"
	"strings"
	"text/template"
)

//go:embed templates
var templates embed.FS

// A resource is one module of the generated service.
type resource struct {
	Singular string
	Fields   []field
	// Buggy plants the fault that the session fixes.
	Buggy bool
}

type field struct {
	Name   string
	Number bool
}

func (r resource) Plural() string { return r.Singular + "s" }
func (r resource) Type() string   { return strings.ToUpper(r.Singular[:1]) + r.Singular[1:] }
func (r resource) Class() string  { return r.Type() + "s" }

func (r resource) module() string { return "src/" + r.Plural() + ".js" }
func (r resource) test() string   { return "test/" + r.Plural() + ".test.js" }

var resources = []resource{
	{Singular: "customer", Fields: fields("name email phone street city country", "creditCents")},
	{Singular: "product", Fields: fields("sku title brand category", "priceCents weightGrams stock")},
	{Singular: "order", Fields: fields("reference channel currency", "customerId totalCents taxCents")},
	{Singular: "invoice", Fields: fields("number currency dueDate", "orderId netCents taxCents"), Buggy: true},
	{Singular: "payment", Fields: fields("provider transaction status", "invoiceId amountCents feeCents")},
	{Singular: "shipment", Fields: fields("carrier tracking service destination", "orderId parcels")},
	{Singular: "refund", Fields: fields("reason approvedBy", "paymentId amountCents")},
	{Singular: "supplier", Fields: fields("name contact iban country", "leadDays minimumCents")},
	{Singular: "warehouse", Fields: fields("code name city manager", "bins docks")},
	{Singular: "coupon", Fields: fields("code campaign expires", "percent uses")},
}

func fields(texts, numbers string) []field {
	var all []field
	for name := range strings.FieldsSeq(texts) {
		all = append(all, field{Name: name})
	}
	for name := range strings.FieldsSeq(numbers) {
		all = append(all, field{Name: name, Number: true})
	}
	return all
}

// projectFiles generates the service that the session works on.
func projectFiles() map[string]string {
	files := map[string]string{}
	// Walking embedded files cannot fail.
	_ = fs.WalkDir(templates, "templates/project", func(path string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			name := strings.TrimSuffix(strings.TrimPrefix(path, "templates/project/"), ".tmpl")
			files[name] = render("project/"+name, resources)
		}
		return nil
	})
	for _, r := range resources {
		files[r.module()] = render("module.js", r)
		files[r.test()] = render("test.js", r)
	}
	return files
}

func render(name string, data any) string {
	var text strings.Builder
	if err := template.Must(template.ParseFS(templates, "templates/"+name+".tmpl")).Execute(&text, data); err != nil {
		panic(err) // The templates are embedded.
	}
	return text.String()
}
