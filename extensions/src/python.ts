// The Python that a new notebook starts with.

// Besides the quote and the backslash: whatever is invisible, or ends a line for IPython.
const NEEDS_ESCAPE = /["\\\p{C}\p{Zl}\p{Zp}]/gu;
const SHORT_ESCAPES: Record<string, string> = { '"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t" };

export function stringLiteral(text: string): string {
  const escape = (character: string): string =>
    SHORT_ESCAPES[character] ?? `\\U${character.codePointAt(0)!.toString(16).padStart(8, "0")}`;
  return `"${text.replace(NEEDS_ESCAPE, escape)}"`;
}

export function builderCell(argumentList: string): string {
  return `import workbench as wb\n\nbuilder = wb.build(${argumentList})\nbuilder`;
}
