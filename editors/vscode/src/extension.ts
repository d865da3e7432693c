import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import * as vscode from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

/** The part of the Python extension's API that names the selected interpreter. */
interface Python {
  environments: {
    getActiveEnvironmentPath(): { path: string };
    onDidChangeActiveEnvironmentPath: vscode.Event<unknown>;
  };
}

let client: LanguageClient | undefined;

function commandFor(interpreter: string | undefined): string {
  const configured = vscode.workspace.getConfiguration("tsr").get<string>("path");
  const beside = interpreter && join(dirname(interpreter), process.platform === "win32" ? "tsr.exe" : "tsr");
  return configured || (beside && existsSync(beside) ? beside : "tsr");
}

async function restart(python: Python | undefined): Promise<void> {
  await deactivate();
  const selected = python?.environments.getActiveEnvironmentPath().path;
  const interpreter = selected && existsSync(selected) ? selected : undefined;
  const command = commandFor(interpreter);
  const args = interpreter ? ["lsp", "--python", interpreter] : ["lsp"];
  const documentSelector = ["python", "tsr"].flatMap((language) =>
    ["file", "untitled"].map((scheme) => ({ language, scheme })),
  );
  client = new LanguageClient("tsr", "tsr", { command, args }, { documentSelector });
  try {
    await client.start();
  } catch {
    void vscode.window.showErrorMessage(`"${command}" does not start. Install tsr, or give its place in "tsr.path".`);
  }
}

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const python = await vscode.extensions.getExtension<Python>("ms-python.python")?.activate();
  context.subscriptions.push(
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("tsr") && restart(python)),
  );
  if (python) {
    context.subscriptions.push(python.environments.onDidChangeActiveEnvironmentPath(() => restart(python)));
  }
  await restart(python);
}

export async function deactivate(): Promise<void> {
  if (client?.isRunning()) {
    await client.stop();
  }
}
