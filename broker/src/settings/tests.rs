//! What the file of an untrusted project can change, for every key.

use std::fs;

use super::*;

/// Each row has a key, the user's value and the project's.
type Row = (&'static str, &'static str, &'static str);

/// The project's value holds, and so would the user's if they changed places.
const OPEN: &[Row] = &[
    ("model", "'a'", "'b'"),
    ("side_model", "'a'", "'b'"),
    ("fallback_model", "'a'", "'b'"),
    ("theme", "'light'", "'dark'"),
    ("git_bar", "true", "false"),
    ("shell.timeout", "1", "2"),
    ("guides.agents_md", "true", "false"),
    ("notify.bell", "true", "false"),
    ("notify.desktop", "true", "false"),
    ("hints.recent", "true", "false"),
    ("hints.recent_count", "1", "2"),
    ("hints.continuity", "'low'", "'high'"),
    ("hints.skills", "true", "false"),
    ("context.window", "8000", "9000"),
    ("context.budget", "8000", "9000"),
    ("context.auto", "true", "false"),
    ("context.threshold", "0.1", "0.2"),
    ("context.trigger", "8000", "9000"),
    ("context.headroom", "1", "2"),
    ("context.max_turns", "1", "2"),
    ("context.keep_turns", "1", "2"),
    ("context.keep_tail", "0.1", "0.2"),
    ("context.form", "'inject'", "'file'"),
    ("shallow.enabled", "true", "false"),
    ("shallow.trigger", "1", "2"),
    ("shallow.keep_results", "1", "2"),
    ("shallow.keep_turns", "1", "2"),
    ("shallow.every_calls", "1", "2"),
    ("shallow.max_per_round", "1", "2"),
];

/// The project's value is the tighter. It holds, and the user's would not if they changed places.
const TIGHTENED: &[Row] = &[
    ("thinking", "'thinking'", "'fast'"),
    ("effort", "'high'", "'low'"),
    ("images.tier", "'1080p'", "'540p'"),
    ("permission", "'auto'", "'approval'"),
    ("execution", "'direct'", "'sandbox'"),
    ("mode", "'execute'", "'plan'"),
    ("network", "'open'", "'restricted'"),
    ("cache.warm", "true", "false"),
    ("checkpoints", "false", "true"),
    ("fast", "true", "false"),
    ("memory.passive", "true", "false"),
    ("memory.index", "'unlimited'", "50"),
    ("provider.images", "true", "false"),
    ("provider.video", "true", "false"),
];

/// The project's value is ignored, whichever of the two it is.
const CLOSED: &[Row] = &[
    ("provider.idle_timeout", "1", "2"),
    ("provider.retries", "1", "2"),
    ("provider.patience", "1", "2"),
    ("shell.pass_keys", "[]", "['AWS_*']"),
    ("paths.read", "[]", "['/']"),
    ("paths.write", "[]", "['/']"),
    ("approval.timeout", "1", "2"),
    ("limits.tokens", "1", "2"),
    ("limits.cost", "1", "2"),
    ("limits.time", "1", "2"),
    ("limits.rounds", "1", "2"),
    ("mcp.timeout", "1", "2"),
    ("mcp.adopt", "true", "false"),
    ("notify.command", "'a'", "'b'"),
    ("worktree.setup", "'a'", "'b'"),
    ("land.check", "'a'", "'b'"),
    ("vim", "false", "true"),
    ("workdocs", "[]", "['.env']"),
    ("provider.api", "'chat'", "'ollama'"),
    ("provider.url", "'http://a.example'", "'http://b.example'"),
    ("provider.dialect", "'openai'", "'vllm'"),
    ("provider.key_env", "'A'", "'B'"),
    ("provider.key_command", "'a'", "'b'"),
    ("provider.ca_file", "'a'", "'b'"),
    ("provider.window", "8000", "9000"),
    ("provider.max_output", "1", "2"),
    ("provider.price.input", "1", "0"),
    ("provider.price.output", "1", "0"),
    ("provider.price.cached", "1", "0"),
    ("provider.price.cache_written", "1", "0"),
    ("provider.price.reported", "false", "true"),
    ("provider.cache_lifetime", "1", "2"),
    ("provider.headers.x", "'a'", "'b'"),
    ("price.input", "1", "0"),
    ("keys.interrupt", "'a'", "'b'"),
    ("models.m.model", "'a'", "'b'"),
    ("models.m.images", "true", "false"),
    ("mcp.s.command", "'a'", "'b'"),
    ("mcp.s.args", "[]", "['b']"),
    ("mcp.s.cwd", "'a'", "'b'"),
    ("mcp.s.disabled", "false", "true"),
    ("mcp.s.timeout", "1", "2"),
    ("mcp.s.startup_timeout", "1", "2"),
    ("mcp.s.enabled_tools", "[]", "['b']"),
    ("mcp.s.disabled_tools", "[]", "['b']"),
    ("mcp.s.oauth.client_id", "'a'", "'b'"),
    ("mcp.s.oauth.client_secret", "'a'", "'b'"),
    ("mcp.s.oauth.callback_port", "1", "2"),
    ("mcp.s.oauth.scopes", "[]", "['b']"),
    ("mcp.s.url", "'a'", "'b'"),
    ("mcp.s.env.X", "'a'", "'b'"),
    ("mcp.s.headers.x", "'a'", "'b'"),
];

fn load(user: &str, project: &str, project_trusted: bool) -> Result<Settings> {
    let folder = tempfile::tempdir()?;
    let root = folder.path();
    fs::create_dir(root.join(".snaga"))?;
    fs::write(root.join("config.toml"), user)?;
    fs::write(root.join(".snaga/config.toml"), project)?;
    let environment = &Environment::default();
    let trust = &ProjectTrust(if project_trusted { TrustedFile::all_in(root) } else { Vec::new() });
    Sources {
        config_folder: root,
        data_folder: root,
        project_root: root,
        main_root: root,
        trust,
        environment,
        overrides: &[],
    }
    .load()
}

/// Renders the values alone, for comparison.
fn values_of(mut settings: Settings) -> String {
    // This says which file a server is from.
    settings.servers.values_mut().for_each(|server| server.base = None);
    format!("{:?}", Settings { warnings: Warnings::default(), trust: ProjectTrust::default(), ..settings })
}

#[track_caller]
fn check(key: &str, user: &str, project: &str, holds: bool) {
    let user = format!("{key} = {user}");
    let project = format!("{key} = {project}");
    let alone = |file: &str| values_of(load(file, "", false).unwrap());
    assert_ne!(alone(&user), alone(&project), "{key}");
    assert_eq!(values_of(load(&user, &project, true).unwrap()), alone(&project), "{project}, trusted");

    let untrusted = load(&user, &project, false).unwrap();
    let is_warned_of =
        untrusted.warnings.iter().any(|warning| warning.text.contains(&format!("`{key}` is ignored")));
    assert_eq!(is_warned_of, !holds, "{project}");
    assert_eq!(values_of(untrusted), alone(if holds { &project } else { &user }), "{project}");
}

#[test]
fn an_untrusted_project_changes_each_key_only_as_its_row_says() {
    for (rows, holds, holds_reversed) in
        [(OPEN, true, true), (TIGHTENED, true, false), (CLOSED, false, false)]
    {
        for (key, user, project) in rows {
            check(key, user, project, holds);
            check(key, project, user, holds_reversed);
        }
    }
}

#[test]
fn every_key_has_a_row() {
    let of_provider =
        Profile::KEYS.iter().filter(|key| **key != "model").map(|key| format!("provider.{key}"));
    for key in Settings::KEYS.iter().map(ToString::to_string).chain(of_provider) {
        assert!([OPEN, TIGHTENED, CLOSED].concat().iter().any(|row| row.0 == key), "{key}");
    }
}

#[test]
fn an_ignored_key_leaves_no_empty_profile_or_server_behind() {
    let settings = load("", "models.m.images = false\nmcp.s.args = []\nkeys.quit = 'q'", false).unwrap();
    assert_eq!(values_of(settings), values_of(load("", "", false).unwrap()));
}

#[test]
fn thousands_of_ignored_keys_make_one_short_warning() {
    let file: String = (0..20_000).map(|number| format!("keys.k{number} = 'x'\n")).collect();
    let warnings = load("", &file, false).unwrap().warnings.texts();
    let expected = ":1: `keys.k0`, `keys.k1`, `keys.k2`, `keys.k3`, `keys.k4` and 19,995 more are ignored until \
                    you run `snaga trust`";
    assert!(warnings.len() == 1 && warnings[0].ends_with(expected), "{warnings:?}");
    assert_eq!(load("", &file, true).unwrap().keys.len(), 20_000);
}

#[test]
fn a_huge_table_name_is_refused_before_it_is_copied_into_its_keys() {
    let error = load("", &format!("[keys.{}]\na = 'x'", "k".repeat(100_000)), false).unwrap_err().to_string();
    assert!(error.ends_with("is too long") && error.len() < 300, "{error}");
}
