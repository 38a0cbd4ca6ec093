// What the binary may ask of OpenCode 2. Only the named fields cross: the host's records hold keys too.
import { cacheOptionsOf, serverOf, skillServices, termsOf } from "../host.js";
import { createToaster } from "./toast.js";

/**
 * @import { OwnTools } from "../tools.js"
 * @import { Action, Approval, ModelRef } from "../protocol.js"
 * @typedef {import("@opencode/plugin").Plugin.Context} Context
 * @typedef {import("@opencode/plugin/promise/tool").ToolContext} ToolContext
 */

/** @param {readonly {action: string, resource: string, effect: Action}[]} permissions */
const rulesOf = (permissions = []) =>
  permissions.map(({ action, resource, effect }) => ({ permission: action, pattern: resource, action: effect }));

/** @param {Context} ctx @param {OwnTools<ToolContext>} tools */
export const hostServices = async (ctx, tools) => ({
  /** @param {{session: string}} params */
  async session({ session }) {
    const { parentID, permissions } = await ctx.session.get({ sessionID: session });
    return { parent: parentID, rules: rulesOf(permissions) };
  },

  async agents() {
    const { data } = await ctx.agent.list();
    return data.map(({ id, system, permissions }) => ({ name: id, prompt: system, rules: rulesOf(permissions) }));
  },

  async models() {
    const { data } = await ctx.model.list();
    return data.map((model) => ({
      provider: model.providerID,
      id: model.id,
      name: model.name,
      family: model.family,
      apiID: model.modelID,
      sdk: model.package,
      server: serverOf(model.settings?.baseURL),
      // The body is laid over the request that the settings have made.
      options: cacheOptionsOf({ ...model.settings, ...model.body }),
      variants: model.variants?.map(({ settings, body }) => cacheOptionsOf({ ...settings, ...body })),
      asksToDrop: model.compatibility?.supportsThinkingBlockBinding,
      ...termsOf(model.cost ?? [], model.limit),
    }));
  },

  ...skillServices(async () => {
    const { data } = await ctx.skill.list();
    return data.map((skill) => ({ ...skill, name: skill.id, title: skill.name, manual: skill.autoinvoke === false }));
  }),

  /** @param {Approval} approval */
  permit: ({ handle, permission, resource, always, metadata }) =>
    tools.onBehalf(handle, ({ sessionID, agent, messageID, id }) => {
      const asked = { action: permission, resources: [resource], save: [always] };
      const details = metadata === undefined ? {} : { metadata: Object(metadata) };
      return ctx.permission.assert({ sessionID, agent, ...asked, ...details, source: { type: "tool", messageID, id } });
    }),

  /** @param {{model: ModelRef, prompt: string}} params */
  generate: ({ model, prompt }) =>
    ctx.experimental.generate.text({ prompt, model: { providerID: model.provider, id: model.id } }),

  toast: await createToaster(ctx),
});
