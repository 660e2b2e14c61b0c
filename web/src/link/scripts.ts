/** The policy lets no plain string name a script, so the page's two workers are named through this. */

const rules = { createScriptURL: (path: "/highlighter.js" | "/service.js"): string => path };
const policy = window.trustedTypes?.createPolicy("workers", rules) ?? rules;

export const scriptUrl: typeof rules.createScriptURL = (path) => policy.createScriptURL(path);
