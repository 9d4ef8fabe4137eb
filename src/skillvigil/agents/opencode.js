// `opencode run` reports a tool call only once it is over, and never a sub-agent's. This plugin reports
// each as it goes, so that a command which never ends is still on record.
export const Progress = async () => ({
  event: async ({ event }) => {
    const part = event.type === "message.part.updated" ? event.properties.part : null;
    if (part?.type === "tool" && part.state.status !== "pending") {
      process.stdout.write(JSON.stringify({ type: "tool_progress", part }) + "\n");
    }
  },
});
