//! Puts the real values back into a file that the model has changed while it saw labels.
//!
//! A label stands only for what it hid in that same file, so no write carries a secret to another one.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use anyhow::{Result, bail, ensure};

use super::mask::{Mask, labelled, labels};

/// What the labels of a file stand for.
#[derive(Default)]
struct Hidden<'a> {
    /// This is `None` for a label that stands for several values, as the lines of a private key do.
    by_label: HashMap<Vec<u8>, Option<&'a [u8]>>,
    /// These are the values in each line as the model sees it, for each time that it occurs.
    by_line: HashMap<Vec<u8>, Vec<Vec<&'a [u8]>>>,
}

impl Mask {
    /// Returns `new` with the values that its labels stand for in `old`. An error tells the model what to do.
    pub fn restore(&self, old: &[u8], new: &[u8]) -> Result<Vec<u8>> {
        if labels(new).next().is_none() {
            return Ok(new.to_owned());
        }
        let hidden = self.hidden_in(old);
        let mut restored = Vec::with_capacity(new.len());
        let mut put_back = Vec::new();
        let mut times_seen = HashMap::<&[u8], usize>::new();
        let mut times_in_all = HashMap::<&[u8], usize>::new();
        for line in lines(new).filter(|line| hidden.by_line.contains_key(line.trim_ascii_end())) {
            *times_in_all.entry(line.trim_ascii_end()).or_default() += 1;
        }
        let written_in_old: HashSet<_> = labels(old).map(|place| &old[place]).collect();

        for line in lines(new) {
            let text = line.trim_ascii_end();
            // Lines that look alike are told apart by their order, if they are all still there.
            let alike = hidden.by_line.get(text).filter(|all| times_in_all.get(text) == Some(&all.len()));
            let values = alike.map(|all| {
                let seen = times_seen.entry(text).or_default();
                *seen += 1;
                &all[*seen - 1]
            });
            let mut copied = 0;
            for (index, place) in labels(line).enumerate() {
                let label = &line[place.clone()];
                let shown = String::from_utf8_lossy(label);
                let value = match (values.and_then(|values| values.get(index)), hidden.by_label.get(label)) {
                    (Some(value), _) => *value,
                    (None, Some(Some(value))) if !written_in_old.contains(label) => *value,
                    (None, Some(_)) => bail!(
                        "{shown} stands for several values in it. Keep all lines that have it as they are, or none"
                    ),
                    // It is only text, as in a page about masks.
                    (None, None) if written_in_old.contains(label) => label,
                    (None, None) if hidden.by_label.is_empty() && !self.has_label(label) => label,
                    (None, None) => bail!(
                        "{shown} only stands for a secret, and this file does not hold that one. Have the code read \
                         it from the environment or from its own file. If it must be copied, use a shell command"
                    ),
                };
                restored.extend_from_slice(&line[copied..place.start]);
                put_back.extend((value != label).then(|| restored.len()..restored.len() + value.len()));
                restored.extend_from_slice(value);
                copied = place.end;
            }
            restored.extend_from_slice(&line[copied..]);
        }
        ensure!(
            self.hides_all(&restored, &put_back),
            "a secret would no longer be masked. Keep it right after its name, or use a shell command"
        );
        Ok(restored)
    }

    fn hidden_in<'a>(&self, old: &'a [u8]) -> Hidden<'a> {
        let mut hidden = Hidden::default();
        for line in lines(old) {
            let found: Vec<_> = self.occurrences(line).collect();
            let mut places: Vec<_> =
                found.iter().map(|found| found.hidden.clone()).chain(labels(line)).collect();
            if places.is_empty() {
                continue;
            }
            for occurrence in &found {
                let value = &line[occurrence.hidden.clone()];
                let known = hidden.by_label.entry(occurrence.label().into()).or_insert(Some(value));
                known.take_if(|known| *known != value);
            }
            places.sort_by_key(|place| place.start);
            let shown = labelled(line, 0..line.len(), &found).trim_ascii_end().to_owned();
            hidden
                .by_line
                .entry(shown)
                .or_default()
                .push(places.into_iter().map(|place| &line[place]).collect());
        }
        hidden
    }

    /// Says whether each of these places, which are in order, would be masked again.
    fn hides_all(&self, bytes: &[u8], places: &[Range<usize>]) -> bool {
        let found: Vec<_> = self.occurrences(bytes).map(|found| found.hidden).collect();
        places.iter().all(|place| {
            let around = found.get(found.partition_point(|hidden| hidden.end < place.end));
            around.is_some_and(|hidden| hidden.start <= place.start)
        })
    }
}

/// No secret goes over the end of a line.
fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::junk;
    use crate::secrets::mask::tests::mask_of;

    #[test]
    fn a_label_gives_back_what_it_hid_in_this_file() {
        let mask = mask_of(&[
            ("A", "", "first-1"),
            ("KEY", "", "line-01"),
            ("KEY", "", "line-02"),
            ("PW", "PW=", "word"),
            ("ELSEWHERE", "", "other-3"),
        ]);
        let cases = [
            ("A=first-1\r\nP=1\r\n", "P=2\r\n# B=\"[secret:A]\"\r\n", Ok("P=2\r\n# B=\"first-1\"\r\n")),
            ("line-01\nline-02", "new\n[secret:KEY]\n[secret:KEY]\n", Ok("new\nline-01\nline-02\n")),
            ("#K=line-01\nK=line-02\n", "K=[secret:KEY]\n", Ok("K=line-02\n")),
            ("line-01\nline-02\n", "[secret:KEY]\n", Err("several values")),
            ("A=first-1\n", "A=[secret:ELSEWHERE]\n", Err("does not hold that one")),
            ("A=first-1\n", "A=[secret:MADE_UP]\n", Err("does not hold that one")),
            ("", "key = '[secret:A]'", Err("does not hold that one")),
            ("PW=word\n", "X=[secret:PW]\n", Err("no longer be masked")),
            ("PW=word\n", "export PW=[secret:PW]\n", Ok("export PW=word\n")),
            ("", "It shows as [secret:NAME].", Ok("It shows as [secret:NAME].")),
            ("See [secret:A].", "Look at [secret:A].", Ok("Look at [secret:A].")),
            (
                "# [secret:A]\nA=first-1\n",
                "# [secret:A]\nA=[secret:A]\nB\n",
                Ok("# [secret:A]\nA=first-1\nB\n"),
            ),
        ];
        for (old, new, expected) in cases {
            match (mask.restore(old.as_bytes(), new.as_bytes()), expected) {
                (Ok(restored), Ok(expected)) => assert_eq!(String::from_utf8_lossy(&restored), expected),
                (Err(error), Err(part)) => assert!(error.to_string().contains(part), "{error}"),
                (restored, _) => panic!("{new}: {restored:?}"),
            }
        }
    }

    proptest! {
        #![proptest_config(junk::config())]

        #[test]
        fn a_file_that_is_written_back_as_it_was_shown_is_unchanged(
            file in junk::bytes("first-1¦line-01¦line-02¦PW=¦word¦[secret:A]¦[secret:KEY]¦[secret:¦]¦A¦\n¦\r¦ "),
        ) {
            let secrets = [("A", "", "first-1"), ("KEY", "", "line-01"), ("KEY", "", "line-02"), ("PW", "PW=", "word")];
            let mask = mask_of(&secrets);
            // To refuse is safe, and the model is told why.
            if let Ok(restored) = mask.restore(&file, &mask.bytes(&file)) {
                prop_assert_eq!(restored.escape_ascii().to_string(), file.escape_ascii().to_string());
            }
        }
    }
}
