//! The pattern that says for which tools, or for which kinds of an event, a hook runs.

use std::str::FromStr;

use regex::Regex;

#[derive(Clone, Debug)]
pub enum Matcher {
    Everything,
    /// These are whole names, joined by `|` or by commas.
    Names(String),
    Regex(Regex),
}

impl Matcher {
    pub fn as_str(&self) -> &str {
        match self {
            Self::Everything => "",
            Self::Names(names) => names,
            Self::Regex(regex) => regex.as_str(),
        }
    }

    pub fn matches(&self, name: &str) -> bool {
        match self {
            Self::Everything => true,
            Self::Names(names) => names.split(['|', ',']).any(|listed| listed.trim() == name),
            Self::Regex(regex) => regex.is_match(name),
        }
    }
}

impl FromStr for Matcher {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        let is_in_names = |c: char| c.is_alphanumeric() || "_-|, ".contains(c);
        match written.trim() {
            "" | "*" => Ok(Self::Everything),
            names if names.chars().all(is_in_names) => Ok(Self::Names(names.to_owned())),
            pattern => Regex::new(pattern).map(Self::Regex).map_err(|error| {
                // The lines before the last draw the pattern.
                let error = error.to_string();
                let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
                format!("its matcher is not a regular expression that snaga can read: {cause}")
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_match_whole_and_a_regex_anywhere() {
        let cases = [
            ("", "Bash", true),
            ("*", "Bash", true),
            ("Edit|Write", "Write", true),
            ("Edit, Write", "Write", true),
            ("Write", "TodoWrite", false),
            ("bash", "Bash", false),
            ("Write.*", "TodoWrite", true),
            ("^mcp__.*__close", "mcp__tracker__close_issue", true),
            ("mcp__tracker", "mcp__tracker__close_issue", false),
        ];
        for (matcher, name, matches) in cases {
            assert_eq!(matcher.parse::<Matcher>().unwrap().matches(name), matches, "{matcher}");
        }
        assert!("^(?!Read)".parse::<Matcher>().unwrap_err().contains("look-around"));
    }
}
