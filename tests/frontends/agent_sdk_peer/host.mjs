// A host program on the TypeScript agent SDK. It prints every message, for test_agent_sdk_typescript.py.
import { createSdkMcpServer, query, tool } from "@anthropic-ai/claude-agent-sdk";
import { z } from "zod";

const add = tool("add", "Add two numbers.", { a: z.number(), b: z.number() }, async ({ a, b }) => ({
  content: [{ type: "text", text: `Sum ${a + b}.` }],
}));
const hook = async ({ tool_name }) => ({
  hookSpecificOutput: { hookEventName: "PostToolUse", additionalContext: `Hook saw ${tool_name}.` },
});
const runs = [
  {
    systemPrompt: "You count.",
    mcpServers: { calc: createSdkMcpServer({ name: "calc", tools: [add] }) },
    hooks: { PostToolUse: [{ hooks: [hook] }] },
    canUseTool: async (name, updatedInput) =>
      name === "Write"
        ? { behavior: "deny", message: "No writing." }
        : { behavior: "allow", updatedInput },
    outputFormat: { type: "json_schema", schema: { type: "object", required: ["n"] } },
  },
  { permissionMode: "bypassPermissions", allowDangerouslySkipPermissions: true, debug: true },
  { canUseTool: async () => ({ behavior: "allow" }), permissionPrompts: "none" },
];
for (const run of runs) {
  const options = { pathToClaudeCodeExecutable: process.argv[2], ...run };
  for await (const message of query({ prompt: "Go.", options })) {
    console.log(JSON.stringify(message));
  }
}
