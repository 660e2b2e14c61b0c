//! What holds of any script and of any rule.

use std::path::Path;

use proptest::collection::vec;
use proptest::prelude::*;

use super::suggest::{self, Setting};
use super::{CommandPattern, Likelihood, PathPattern, Rule, Script, Target, Word};
use crate::{junk, text};

const BASH: &str = " ¦ ¦ ¦\n¦;¦&&¦|¦&¦(¦)¦{ ¦ }¦'¦\"¦`¦\\¦\\\n¦$¦$(¦${¦$((¦))¦$'¦<(¦>¦2>&1¦<<¦<<-¦<<<¦E¦\nE\n¦#¦*¦[¦]¦,¦=¦a=¦\
    [[ ¦ ]]¦if ¦then ¦fi¦for a in ¦do ¦done¦case a in ¦;;¦esac¦f()¦rm¦한¦eval ¦sh -c ¦env ¦xargs ¦-I¦-i¦-¦--¦{}¦\
    find -exec ¦alias ¦sudo ¦timeout 5 ¦flock a ¦time ";

const PATTERNS: &str = " ¦*¦**¦/¦.¦..¦~¦?¦[¦]¦!¦-¦{¦}¦,¦\\¦'¦\"¦:*¦=¦(¦)¦|¦a¦rm¦-rf¦é¦한";

fn known_words(command: &[Word]) -> Option<Vec<&str>> {
    command.iter().map(Word::known).collect()
}

proptest! {
    #![proptest_config(junk::config())]

    #[test]
    fn no_text_on_a_later_line_hides_a_denied_command(rest in junk::text(BASH)) {
        let denied: CommandPattern = "mark *".parse().unwrap();
        prop_assert_ne!(denied.is_found_in(&Script::parse(&format!("mark\n{rest}"))), Likelihood::No);
    }

    #[test]
    fn quoted_words_come_back_as_they_were(words in vec(junk::text(BASH), 0..4)) {
        let words: Vec<_> = words.iter().map(|word| word.replace('\0', "")).collect();
        let quoted: String = words.iter().map(|word| format!(" {}", text::shell_word(word))).collect();
        let script = Script::parse(&format!("echo{quoted}"));
        let commands: Vec<_> = script.plain_commands().unwrap().filter_map(known_words).collect();
        prop_assert_eq!(commands.len(), 1);
        prop_assert_eq!(&commands[0][1..], &words[..]);
    }

    #[test]
    fn what_always_offers_allows_the_command_that_it_was_offered_for(text in junk::text(BASH)) {
        let script = Script::parse(&text);
        for words in script.every_command() {
            if let Some(offered) = suggest::for_command(words, Setting::Sandbox) {
                prop_assert!(offered.parse::<CommandPattern>().unwrap().allows(words), "{offered}");
            }
        }
    }

    #[test]
    fn a_pattern_that_allows_a_command_would_also_deny_it(pattern in junk::text(PATTERNS), text in junk::text(BASH)) {
        let Ok(pattern) = format!("* {pattern}\t*").parse::<CommandPattern>() else { return Ok(()) };
        let script = Script::parse(&text);
        let found = pattern.is_found_in(&script);
        let is_allowed = script.commands.iter().any(|command| pattern.allows(&command.words));
        prop_assert!(!is_allowed || found == Likelihood::Yes);
    }

    #[test]
    fn a_path_rule_covers_all_below_a_match(pattern in junk::text(PATTERNS), path in junk::text("/¦a¦é¦rm¦.")) {
        if let Ok(Rule { target: Target::Read(pattern), .. }) = format!("read({pattern})").parse() {
            let path = Path::new(&path);
            prop_assert!(!pattern.matches(path) || pattern.matches(&path.join("below")));
        }
    }

    #[test]
    fn what_always_offers_for_a_file_matches_it(name in junk::text(PATTERNS)) {
        let path = Path::new("folder").join(format!("a{}", text::head(&name.replace('/', ""), 16)));
        if let Some(offered) = suggest::for_file(&path) {
            let pattern: PathPattern = offered.parse().unwrap();
            prop_assert!(pattern.matches(path.strip_prefix(&pattern.fixed).unwrap()), "{offered}");
        }
    }
}

#[test]
fn a_glob_of_any_depth_is_refused_or_can_be_matched() {
    for depth in [1, 16, 17, 100] {
        let written = format!("{}a{}", "{a,b".repeat(depth), "}".repeat(depth));
        let matches = written.parse::<PathPattern>().map(|pattern| pattern.matches(Path::new("a")));
        assert_eq!(matches.ok(), (depth <= 16).then_some(true), "{depth}");
    }
}
