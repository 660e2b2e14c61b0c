//! Finds the commands that a bash script would run.
//!
//! Whatever is not understood is a doubt. No pattern of words allows such a script, and any may deny it.

mod cursor;
mod grammar;
mod wrappers;

use self::grammar::{Doubt, Found, Input, TOO_COMPLEX, UNCLEAR};
use self::wrappers::Inner;
use super::word::Word;

/// Scripts within scripts, and commands within commands, are followed so far.
const MOST_LEVELS: usize = 12;
const MOST_COMMANDS: usize = 4096;

const COMPUTED: Doubt = "it runs text that is put together as it runs";

#[derive(Debug, Default)]
pub struct Script {
    pub(super) text: String,
    /// A command that another one starts, as in `xargs rm`, is listed as well as that one.
    pub(super) commands: Vec<Command>,
    /// These are the files that its redirections write to.
    pub written: Vec<Word>,
    /// This says why it may run more than `commands`.
    pub doubt: Option<Doubt>,
    /// Something besides the words of its commands bears on what they do, such as a function or their input.
    is_elaborate: bool,
}

#[derive(Debug)]
pub(super) struct Command {
    /// The assignments before the program's name are among these.
    pub words: Vec<Word>,
    /// It only times the command that it starts, or keeps it going.
    pub is_transparent: bool,
}

impl Script {
    /// It takes time in proportion to the length of the text.
    pub fn parse(text: &str) -> Self {
        let mut script = Self { text: text.to_owned(), ..Self::default() };
        script.read_script(text, 0);
        script
    }

    /// Returns the commands that rules must allow for the script to be allowed, if that is enough.
    pub fn plain_commands(&self) -> Option<impl Iterator<Item = &[Word]>> {
        let is_plain = self.doubt.is_none() && !self.is_elaborate;
        is_plain.then(|| self.commands.iter().filter(|it| !it.is_transparent).map(|it| it.words.as_slice()))
    }

    /// Yields each command that was found, without the assignments in front of it.
    pub fn every_command(&self) -> impl Iterator<Item = &[Word]> {
        let commands = self.commands.iter().filter(|command| !command.is_transparent);
        commands
            .map(|Command { words, .. }| &words[words.iter().take_while(|it| it.is_assignment()).count()..])
    }

    pub fn words(&self) -> impl Iterator<Item = &Word> {
        self.commands.iter().flat_map(|command| &command.words)
    }

    /// Yields each folder that a `cd` names.
    pub fn folders(&self) -> impl Iterator<Item = &Word> {
        self.commands.iter().filter_map(|command| match command.words.as_slice() {
            [program, .., folder] if matches!(program.known(), Some("cd" | "pushd")) => Some(folder),
            _ => None,
        })
    }

    /// Says whether a terminal that runs this script takes what is typed for commands.
    pub fn ends_in_a_shell(&self) -> bool {
        self.commands.iter().any(|command| wrappers::takes_typed_commands(&command.words))
    }

    fn note_doubt(&mut self, why: Doubt) {
        self.doubt.get_or_insert(why);
    }

    fn read_script(&mut self, text: &str, level: usize) {
        let Found { commands, written, mut input, doubt, is_elaborate } = grammar::read(text);
        self.written.extend(written);
        self.is_elaborate |= is_elaborate;
        self.doubt = self.doubt.or(doubt);
        for words in commands {
            self.read_command(words, &mut input, level);
        }
    }

    fn read_command(&mut self, words: Vec<Word>, input: &mut Input, level: usize) {
        if level > MOST_LEVELS || self.commands.len() == MOST_COMMANDS {
            return self.note_doubt(TOO_COMPLEX);
        }
        let inner = wrappers::started_by(&words);
        self.commands.push(Command { is_transparent: wrappers::is_transparent(&words), words });
        for inner in inner {
            match inner {
                Inner::Command(words) => self.read_command(words, input, level + 1),
                Inner::Script(text) => self.read_word_as_script(&text, level + 1),
                Inner::Input => {
                    // Within another script, it also gets whatever that one is fed.
                    if input.has_other_source || level > 0 {
                        self.note_doubt(COMPUTED);
                    }
                    for text in std::mem::take(&mut input.texts) {
                        self.read_word_as_script(&text, level + 1);
                    }
                }
                Inner::Unclear => self.note_doubt(UNCLEAR),
            }
        }
    }

    fn read_word_as_script(&mut self, text: &Word, level: usize) {
        if text.known().is_none() {
            self.note_doubt(COMPUTED);
        }
        // The known part may be enough to name a rule for certain.
        self.read_script(&text.shape().replace(Word::unknown().shape(), "$@"), level);
    }
}
