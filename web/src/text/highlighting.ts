/** What the page and its highlighter say to each other. */

/** A stretch of text, after the classes that colour it. */
export type Run = [classes: string, text: string];

export interface Job {
  code: string;
  /** This is a language's name, or the extension of its files. */
  language: string;
}

/** The runs of each line, or null if the language is not known. */
export type Highlighted = Run[][] | null;
