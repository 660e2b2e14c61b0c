//! `snaga ls`

use anyhow::Result;
use snaga_shared::{SessionInfo, Timestamp};
use unicode_width::UnicodeWidthStr;

use super::client::Client;
use super::stdio;
use crate::text;

const GAP: usize = 2;

/// A narrow terminal does without these, in this order, until the last column has `ABOUT_COLUMNS`.
const DISPENSABLE: [&str; 8] =
    ["CLIENTS", "WORKSPACE", "UNREAD", "BRANCH", "PORTS", "ACTIVE", "COST", "CHANGES"];
const ABOUT_COLUMNS: usize = 28;

/// The first cell is the heading.
struct Column(Vec<String>);

impl Column {
    fn new(heading: &str, sessions: &[SessionInfo], cell: impl Fn(&SessionInfo) -> String) -> Self {
        Self([heading.to_owned()].into_iter().chain(sessions.iter().map(cell)).collect()).cut_to(200)
    }

    /// Returns a column only while some session has something to show in it.
    fn if_used(
        heading: &str,
        sessions: &[SessionInfo],
        cell: impl Fn(&SessionInfo) -> Option<String>,
    ) -> Option<Self> {
        let is_used = sessions.iter().any(|session| cell(session).is_some());
        is_used.then(|| Self::new(heading, sessions, |session| cell(session).unwrap_or_else(|| "-".into())))
    }

    fn cut_to(self, width: usize) -> Self {
        Self(self.0.iter().map(|cell| text::fit(cell, width)).collect())
    }

    fn width(&self) -> usize {
        self.0.iter().map(|cell| cell.width()).max().unwrap_or(0)
    }
}

pub async fn run(mut client: Client, json: bool) -> Result<()> {
    let mut sessions = client.link.sessions(None).await?;
    // Each sub-agent stands under its lead.
    sessions.sort_by_key(|session| (session.lead.unwrap_or(session.id), session.id));
    if json {
        return stdio::say_json(&sessions);
    }
    if sessions.is_empty() {
        text::warn("there are no sessions; `snaga` starts one");
        return Ok(());
    }
    table(&sessions, stdio::columns()).iter().try_for_each(|line| stdio::say(line))
}

/// Returns the lines of the table. Without a `width`, as in a pipe, it has every column.
fn table(sessions: &[SessionInfo], width: Option<usize>) -> Vec<String> {
    let mut columns = facts(sessions);
    columns.push(Column::new("TITLE", sessions, |session| session.title.clone()).cut_to(32));
    columns.push(Column::new("PENDING", sessions, |session| pending(session).unwrap_or_default()).cut_to(48));
    if let Some(width) = width.filter(|width| total_width(&columns) - GAP > *width) {
        columns = narrow(sessions, width);
    }
    let widths: Vec<_> = columns.iter().map(Column::width).collect();
    let line = |row: usize| {
        let cells = columns.iter().map(|column| &column.0[row]).zip(&widths);
        let line: String =
            cells.map(|(cell, width)| cell.clone() + &" ".repeat(width + GAP - cell.width())).collect();
        width.map_or_else(|| line.trim_end().to_owned(), |width| text::fit(line.trim_end(), width))
    };
    (0..=sessions.len()).map(line).collect()
}

/// Returns the columns that matter most, and last what each session waits for or else its title.
fn narrow(sessions: &[SessionInfo], width: usize) -> Vec<Column> {
    let mut columns: Vec<_> =
        facts(sessions).into_iter().map(|column| column.cut_to((width / 4).max(11))).collect();
    for heading in DISPENSABLE {
        if total_width(&columns) + ABOUT_COLUMNS > width {
            columns.retain(|column| column.0[0] != heading);
        }
    }
    let about = |session: &SessionInfo| pending(session).unwrap_or_else(|| session.title.clone());
    columns.push(Column::new("PENDING OR TITLE", sessions, about));
    columns
}

fn total_width(columns: &[Column]) -> usize {
    columns.iter().map(|column| column.width() + GAP).sum()
}

fn facts(sessions: &[SessionInfo]) -> Vec<Column> {
    let age = |session: &SessionInfo| text::short_duration(Timestamp::now().since(session.last_activity));
    let mut columns = vec![
        Column::new("NAME", sessions, |it| {
            format!("{}{}", if it.lead.is_some() { "└ " } else { "" }, it.name)
        }),
        Column::new("STATE", sessions, |it| it.state.to_string()),
        Column::new("CLIENTS", sessions, |it| it.clients.to_string()),
        Column::new("UNREAD", sessions, |it| it.unread.to_string()),
        Column::new("ACTIVE", sessions, |it| format!("{} ago", age(it))),
        Column::new("WORKSPACE", sessions, |it| text::short_folder(&it.workspace)),
        Column::new("BRANCH", sessions, |it| it.branch.clone().unwrap_or_else(|| "-".into())),
    ];
    columns.extend(Column::if_used("CHANGES", sessions, |it| it.unlanded.as_ref().map(ToString::to_string)));
    columns.extend(Column::if_used("COST", sessions, |it| it.spent.dollars()));
    columns.extend(Column::if_used("PORTS", sessions, ports).map(|column| column.cut_to(64)));
    columns
}

fn ports(session: &SessionInfo) -> Option<String> {
    let ports: Vec<_> = session.ports.iter().map(|it| format!("{}→{}", it.port, it.address)).collect();
    (!ports.is_empty()).then(|| ports.join(" "))
}

fn pending(session: &SessionInfo) -> Option<String> {
    let fallback =
        || Some(format!("fallback: {} for {}", session.model.as_ref()?, session.fallback_for.as_ref()?));
    text::pending(session).map(|pending| without_the_server(pending, session)).or_else(fallback)
}

/// A model's failure begins `MODEL at ADDRESS: `, which would leave a column no room for the cause.
fn without_the_server(pending: String, session: &SessionInfo) -> String {
    let after_model =
        session.model.as_ref().and_then(|model| pending.strip_prefix(model)?.strip_prefix(" at "));
    match after_model.and_then(|rest| rest.split_once(": ")) {
        Some((_, cause)) => cause.to_owned(),
        None => pending,
    }
}

#[cfg(test)]
mod tests {
    use snaga_shared::Unlanded;

    use super::*;

    #[test]
    fn the_table_fits_every_width_and_keeps_what_a_session_waits_for() {
        let session = |name: &str, problem: Option<&str>| SessionInfo {
            name: name.into(),
            title: "Teach the parser about 한국어 identifiers".into(),
            workspace: "/srv/a/folder/that/lies/deep/down/api.worktrees/parser".into(),
            branch: Some("snaga/parser".into()),
            unlanded: Some(Unlanded::default()),
            problem: problem.map(Into::into),
            ..SessionInfo::default()
        };
        let sessions = [session("api", Some("limits.cost is reached")), session(&"긴".repeat(64), None)];
        for width in 1..400 {
            let lines = table(&sessions, Some(width));
            assert!(lines.iter().all(|line| line.width() <= width), "{width}: {lines:#?}");
            assert!(width < 60 || lines[1].ends_with("limits.cost is reached"), "{width}: {lines:#?}");
        }
        assert_eq!(table(&sessions, Some(400)), table(&sessions, None));
    }
}
