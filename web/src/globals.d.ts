declare module "*.css";

/** Not every browser has Trusted Types, and so TypeScript's library lacks them. */
interface Window {
  trustedTypes?: {
    createPolicy<Rules>(name: string, rules: Rules): Rules;
  };
}
