// The status bar's item: mode, model and tokens, and the lists that change them.
import type * as acp from "@agentclientprotocol/sdk";
import * as vscode from "vscode";

const short = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;

export class Status {
  readonly item = vscode.window.createStatusBarItem(vscode.StatusBarAlignment.Right, 100);
  private options: acp.SessionConfigOption[] = [];
  private usage?: acp.UsageUpdate;
  private busy = false;

  constructor() {
    this.item.name = "DeepCode";
    this.draw();
    this.item.show();
  }

  hear(update: acp.SessionUpdate): void {
    if (update.sessionUpdate === "config_option_update") this.options = update.configOptions;
    else if (update.sessionUpdate === "usage_update") this.usage = update;
    else return;
    this.draw();
  }

  setBusy(busy: boolean): void {
    this.busy = busy;
    this.draw();
  }

  async pick(): Promise<{ configId: string; value: string } | undefined> {
    const items = this.options.flatMap((option) => [
      { label: option.name, kind: vscode.QuickPickItemKind.Separator, change: undefined },
      ...values(option).map(({ name, value, description }) => ({
        label: `$(${value === option.currentValue ? "check" : "blank"}) ${name}`,
        description: description ?? "",
        change: { configId: option.id, value },
      })),
    ]);
    return (await vscode.window.showQuickPick(items))?.change;
  }

  private draw(): void {
    const { usage, options } = this;
    const parts = options
      .filter(({ category }) => category === "mode" || category === "model")
      .map((option) => values(option).find(({ value }) => value === option.currentValue)?.name);
    if (usage) {
      parts.push(vscode.l10n.t("{0} tokens", short(usage.used)));
      const context = vscode.l10n.t(
        "Context: {0} of {1} tokens",
        short(usage.used),
        short(usage.size),
      );
      this.item.tooltip = usage.cost ? `${context} · $${usage.cost.amount.toFixed(4)}` : context;
    }
    this.item.text = `$(${this.busy ? "loading~spin" : "sparkle"}) ${parts.join(" · ") || "DeepCode"}`;
    this.item.command = options.length ? "deepcode.options" : "deepcode.focus";
  }
}

function values(option: acp.SessionConfigOption): acp.SessionConfigSelectOption[] {
  if (option.type !== "select") return [];
  return option.options.flatMap((item) => ("value" in item ? [item] : item.options));
}
