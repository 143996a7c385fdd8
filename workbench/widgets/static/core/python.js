// Colouring Python code.

const TOKEN = /("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')|(#.*)|\b(import|from|as|class|def|return|lambda|if|elif|else|for|while|with|try|except|in|and|or|not|None|True|False)\b|\b(\d[\d_.]*)\b/g;

/** The code in pieces, each as `[kind, text]`. Plain text has the kind "plain". */
export function tokensOf(code) {
  const tokens = [];
  let done = 0;
  for (const found of code.matchAll(TOKEN)) {
    const kind = ["string", "comment", "keyword", "number"][found.slice(1).findIndex(Boolean)];
    tokens.push(["plain", code.slice(done, found.index)], [kind, found[0]]);
    done = found.index + found[0].length;
  }
  return [...tokens, ["plain", code.slice(done)]];
}
