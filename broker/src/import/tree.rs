//! Finds the lines of the branch on which a conversation ended. It holds a few numbers for each line, and no text.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use super::item::{Parent, Place};

/// Steps are numbered from 1, in the order of the file, so a parent's number is lower than its child's.
type StepNumber = u32;

/// Every branch begins here.
const ROOT: StepNumber = 0;

pub struct Tree {
    parents: Vec<StepNumber>,
    latest: StepNumber,
    /// This has the step of each line that is a part of the conversation.
    lines: Vec<Option<StepNumber>>,
    by_hash_of_id: HashMap<u64, StepNumber>,
    hasher: RandomState,
}

impl Default for Tree {
    fn default() -> Self {
        let hasher = RandomState::new();
        Self { parents: vec![ROOT], latest: ROOT, lines: Vec::new(), by_hash_of_id: HashMap::new(), hasher }
    }
}

impl Tree {
    /// Adds the next line of the file.
    pub fn add(&mut self, place: Place) {
        let step = match place {
            Place::Outside => None,
            // An agent that resumes a session may write its lines once more.
            Place::Step { id: Some(id), .. } | Place::Within { id: Some(id), .. }
                if self.find(&id).is_some() =>
            {
                None
            }
            Place::Step { id, after } => {
                self.parents.push(self.step_of(after));
                self.latest = self.parents.len() as StepNumber - 1;
                Some(self.name(id, self.latest))
            }
            Place::Within { id, after } => Some(self.name(id, self.step_of(after))),
            Place::TakeBack(steps) => {
                let earlier = self.branch().nth(steps as usize);
                self.latest = earlier.unwrap_or(ROOT);
                None
            }
        };
        self.lines.push(step);
    }

    /// Says of each line whether it is on the last branch, or yields `None` if it is on none.
    pub fn into_kept_lines(self) -> impl Iterator<Item = Option<bool>> {
        let mut is_kept = vec![false; self.parents.len()];
        self.branch().for_each(|step| is_kept[step as usize] = true);
        self.lines.into_iter().map(move |step| Some(is_kept[step? as usize]))
    }

    /// Yields the steps from the latest back to the root.
    fn branch(&self) -> impl Iterator<Item = StepNumber> {
        std::iter::successors(Some(self.latest), |&step| (step != ROOT).then(|| self.parents[step as usize]))
    }

    fn step_of(&self, parent: Parent) -> StepNumber {
        match parent {
            Parent::Nothing => ROOT,
            Parent::Latest => self.latest,
            Parent::Named(ids) => ids.iter().filter_map(|id| self.find(id)).max().unwrap_or(self.latest),
        }
    }

    fn find(&self, id: &str) -> Option<StepNumber> {
        self.by_hash_of_id.get(&self.hasher.hash_one(id)).copied()
    }

    fn name(&mut self, id: Option<String>, step: StepNumber) -> StepNumber {
        self.by_hash_of_id.extend(id.map(|id| (self.hasher.hash_one(id.as_str()), step)));
        step
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::junk;

    /// `b>a` is the step `b` after `a`, `b+a` is within `a`, `a>` begins anew, and `-2` takes back two steps.
    fn kept(lines: &str) -> String {
        let mut tree = Tree::default();
        let parent = |id: &str| if id.is_empty() { Parent::Nothing } else { Parent::Named(vec![id.into()]) };
        for line in lines.split(' ') {
            tree.add(match (line.split_once('>'), line.split_once('+')) {
                (Some((id, after)), _) => Place::Step { id: Some(id.into()), after: parent(after) },
                (_, Some((id, after))) => Place::Within { id: Some(id.into()), after: parent(after) },
                _ => Place::TakeBack(line[1..].parse().unwrap()),
            });
        }
        let kept = lines.split(' ').zip(tree.into_kept_lines()).filter(|(_, is_kept)| *is_kept == Some(true));
        kept.map(|(line, _)| &line[..1]).collect()
    }

    #[test]
    fn the_branch_of_the_last_step_is_kept() {
        for (lines, expected) in [
            ("a> b>a c>b d>a e>d", "ade"),
            ("a> b>a c>a d>b", "abd"),
            ("a> b>", "b"),
            ("a> b>a r+b s+b c>r", "abrsc"),
            ("a> b>a c>a r+b", "ac"),
            ("a> b>lost c>b", "abc"),
            ("a>b b>a c>c", "abc"),
            ("a> b>a a> b>a c>b", "abc"),
            ("a> b>a c>b -2 d>latest", "ad"),
            ("a> -9 b>latest", "b"),
        ] {
            assert_eq!(kept(lines), expected, "{lines}");
        }
    }

    proptest! {
        #![proptest_config(junk::config())]

        #[test]
        fn a_last_step_is_kept_whatever_the_lines_before_it_name(lines in "([a-e][>+][a-e]? |-[0-9] ){0,30}") {
            let kept = kept(&format!("{lines}z>latest"));
            prop_assert!(kept.ends_with('z'));
            prop_assert!("abcde".chars().all(|id| kept.matches(id).count() <= 1));
        }
    }
}
