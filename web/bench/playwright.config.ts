import { defineConfig } from "@playwright/test";
import tests from "../playwright.config";

export default defineConfig({
  ...tests,
  testDir: ".",
  timeout: 300_000,
  projects: tests.projects?.slice(0, 1),
});
