//! A session's title, which follows its work without a request to a model.
//!
//! The first message gives the title. A later one replaces it only if it names a task, as "Add a health check"
//! does and "yes, try that again" does not.

use crate::text;

const TITLE_CHARS: usize = 60;

/// Only the start of a message is looked at.
const EXAMINED_BYTES: usize = 240;

/// People say these before they come to the point.
const LEAD_INS: &str = "alright can cool could fine good great let's lets next nice now ok okay perfect please \
    so thank thanks then you";

/// A message that opens with one of these is about the work in hand.
const FOLLOW_UPS: &str = "actually also and but carry continue go instead it it's keep no nope still that \
    that's this try wait why yes";

/// These tell no task from another.
const VAGUE_WORDS: &str = "a about again all an and any are build change changes commit did do does done error \
    errors everything fix for how i in is it looks make me more my now of on one please push rest run same should \
    test tests that the them these this those to too up us we what with work works you your";

/// A script without spaces says a word in about so many characters.
const CHARS_PER_UNSPACED_WORD: usize = 4;

/// Says whether a message begins a task that is worth a new title.
pub(super) fn names_a_task(message: &str) -> bool {
    let point = after_lead_in(text::head(message, EXAMINED_BYTES));
    let words: Vec<_> = point.split(|c| !is_in_word(c)).filter(|word| !word.is_empty()).collect();
    let telling =
        words.iter().filter(|word| !is_among(VAGUE_WORDS, word) && word.contains(char::is_alphabetic));
    let weight: usize = telling.map(|word| count_words(word)).sum();
    weight >= 2 && words.first().is_some_and(|first| !is_among(FOLLOW_UPS, first))
}

pub(super) fn of_first(message: &str) -> String {
    text::preview(message, TITLE_CHARS)
}

pub(super) fn of_later(message: &str) -> String {
    let examined = text::head(message, EXAMINED_BYTES);
    let point = examined.len() - after_lead_in(examined).len();
    text::preview(&message[point..], TITLE_CHARS)
}

fn after_lead_in(mut message: &str) -> &str {
    loop {
        let (word, rest) = message.split_at(message.find(|c| !is_in_word(c)).unwrap_or(message.len()));
        if !is_among(LEAD_INS, word) || !rest.contains(char::is_whitespace) {
            return message;
        }
        message = rest.trim_start_matches(|c: char| c.is_whitespace() || ",.!:".contains(c));
    }
}

fn count_words(run: &str) -> usize {
    let is_unspaced = |c: &char| matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}');
    (run.chars().filter(is_unspaced).count() / CHARS_PER_UNSPACED_WORD).max(1)
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || "'_-".contains(c)
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::junk;

    #[test]
    fn only_a_message_that_names_a_task_gives_a_new_title() {
        for (message, expected) in [
            ("Add a health check", Some("Add a health check")),
            ("Thanks! Now please rename\nthe parser", Some("rename the parser")),
            ("ok, can you document the API?", Some("document the API?")),
            ("next-gen parser design", Some("next-gen parser design")),
            ("Füge einen Test hinzu", Some("Füge einen Test hinzu")),
            ("ログイン画面のバグを直して", Some("ログイン画面のバグを直して")),
            ("はい", None),
            ("yes, use the second approach", None),
            ("Also update the changelog", None),
            ("Carry out the plan. Skip step 3", None),
            ("run the tests again", None),
            ("commit it", None),
            ("option 2", None),
            ("thanks", None),
            ("ok ok ", None),
            ("", None),
        ] {
            assert_eq!(names_a_task(message).then(|| of_later(message)).as_deref(), expected, "{message}");
        }
    }

    #[test]
    fn only_the_start_of_a_huge_message_is_searched_for_its_point() {
        let message = format!("{} then", "ok,".repeat(1 << 20));
        assert!(of_later(&message).starts_with("ok,"));
    }

    proptest! {
        #![proptest_config(junk::config())]

        #[test]
        fn any_message_that_names_a_task_gives_one_short_line(message in junk::text("ok¦please¦ ¦,¦!¦\n¦'¦parser¦add¦バグ")) {
            let title = of_later(&message);
            prop_assert!(title.chars().count() <= TITLE_CHARS + 1 && !title.contains('\n'));
            prop_assert!(!names_a_task(&message) || !title.is_empty());
        }
    }
}
