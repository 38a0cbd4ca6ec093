package host

import (
	"path/filepath"
	"testing"
)

// thriftySettings returns the environment that halves the CPU time of a host
// without changing what it sends. Only tests get it: a benchmark must measure
// the host as users run it.
func (h *Host) thriftySettings() map[string]string {
	if _, isTest := h.t.(*testing.T); !isTest {
		return nil
	}
	// A test's host exits before most optimised code has repaid its compilation,
	// so code must be six times hotter than usual to be compiled, and twenty to be optimised.
	settings := map[string]string{
		"BUN_JSC_useFTLJIT":                           "0",
		"BUN_JSC_thresholdForJITSoon":                 "600",
		"BUN_JSC_thresholdForJITAfterWarmUp":          "3000",
		"BUN_JSC_thresholdForOptimizeSoon":            "20000",
		"BUN_JSC_thresholdForOptimizeAfterWarmUp":     "20000",
		"BUN_JSC_thresholdForOptimizeAfterLongWarmUp": "20000",
		// No core is spare, so early garbage collection and helper threads only add work.
		"BUN_GC_TIMER_DISABLE":      "1",
		"BUN_JSC_numberOfGCMarkers": "1",
		"BUN_JSC_useConcurrentGC":   "0",
		"BUN_JSC_useConcurrentJIT":  "0",
		"BUN_JSC_largeHeapSize":     "268435456",
		"GOGC":                      "400", // for Tare
		// Memory that comes in huge pages, and is not given back, spares nine page faults in ten.
		"MIMALLOC_ALLOW_THP":   "1",
		"MIMALLOC_PURGE_DELAY": "-1",
	}
	if h.Version != V1Old { // which refuses to start with a setting that it does not know
		settings["BUN_JSC_useWarmUpMarkedBlocks"] = "0"
	}
	// Every start digests the built-in catalog of thousands of models, of which
	// the provider "mock" needs none. A test that enables other providers keeps it.
	if _, needsCatalog := h.options.Config["enabled_providers"]; !needsCatalog {
		settings["OPENCODE_MODELS_PATH"] = filepath.Join(Checkout(), "integration", "host", "testdata", "no-models.json")
	}
	return settings
}

// stopAnimations spares a terminal interface sixty frames a second while it waits.
// The setting is OpenCode 1's, which OpenCode 2 takes over.
func (h *Host) stopAnimations() {
	WriteFiles(h.t, h.Home, map[string]string{".local/state/opencode/kv.json": `{"animations_enabled": false}`})
}
