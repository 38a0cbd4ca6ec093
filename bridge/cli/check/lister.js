// A plugin for the probe. OpenCode 1 hides some tools from `opencode run`, but lists them for plugins.
export default {
  id: "lister",
  setup() {},
  async server({ client }, { address }) {
    let listed;
    const list = async () => {
      const { data } = await client.tool.list({ query: { provider: "opencode", model: "other" } });
      await fetch(address, { method: "POST", body: JSON.stringify(data) });
    };
    return { "chat.message": () => (listed ??= list()) };
  },
};
