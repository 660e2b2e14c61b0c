//! Where settings and the environment come from.

use crate::support::*;

#[test]
fn each_layer_overrides_the_one_before() {
    let world = World::new();
    world.model.play(|exchange| exchange.reply(say("ok")));
    let model = |variable: &str, flags: &[&str]| {
        Ran::of(world.command(flags).env("SNAGA_MODEL", variable)).ok();
        world.model.last().body["model"].clone()
    };
    world.configure("\u{feff}# mine\r\nmodel = \"user\"\r\n");
    assert_eq!(model("", &["-p", "hi"]), "user");
    world.write(".snaga/config.toml", "model = 'project'");
    assert_eq!(model("", &["-p", "hi"]), "project");
    assert_eq!(model("variable", &["-p", "hi"]), "variable");
    assert_eq!(model("variable", &["-c", "model=early", "-p", "hi", "-c", "model=4"]), "4");
    assert_eq!(model("variable", &["-p", "--continue", "hi"]), "4");
    assert_eq!(model("variable", &["-p", "--continue", "hi", "-c", "model=later"]), "later");
}

#[test]
fn a_wrong_setting_is_named_with_its_file_and_line() {
    let world = World::new();
    let cases = [
        ("\n\npermision = 'auto'", "config.toml:3: unknown setting `permision`; did you mean `permission`?"),
        (
            "[context]\n# tokens\nwindow = 12",
            "config.toml:3: wrong value for `context.window`: 12 is not between",
        ),
        (
            "fast = true\r\npermission = 'root'",
            "config.toml:2: wrong value for `permission`: unknown variant `root`",
        ),
        (
            "[provider]\nmodel = 'x'",
            "config.toml:2: unknown setting `provider.model`; `model` goes above the first [table]",
        ),
        ("shell.timeout = 'soon'", "config.toml:1: wrong value for `shell.timeout`"),
        ("fast = true\nmodel = ", "config.toml:2: "),
    ];
    for (file, complaint) in cases {
        world.configure(file);
        assert_has(world.run(&["new", "-d"]).fails(1), complaint);
    }
    world.configure("");
    assert_has(world.run(&["new", "-d", "-c", "fast"]).fails(1), "the override fast: expected KEY=VALUE");
    assert_has(
        Ran::of(world.command(&["new", "-d"]).env("SNAGA_API", "smoke")).fails(1),
        "SNAGA_API: wrong value",
    );
    assert!(world.sessions().is_empty());
    assert_has(world.run(&["new", "-d", "-c", "memory.index=4"]).fails(1), "neither 5 or more");
}

#[test]
fn a_file_that_breaks_later_loses_no_message() {
    let world = World::with_session(&[]);
    world.configure("oops = 1");
    assert_has(world.run(&["send", "--wait", "first"]).fails(1), "config.toml:1: unknown setting `oops`");
    world.configure("");
    world.model.script([say("ok")]);
    world.ask("second");
    assert_eq!(world.model.last().said(), ["first", "second"]);
}

#[test]
fn a_project_widens_nothing_before_it_is_trusted() {
    let world = World::new();
    let elsewhere = Model::start();
    world.configure(format!("provider.url = '{}'", world.model.url));
    world.write(
        ".snaga/config.toml",
        format!("permission = 'unrestricted'\nprovider.url = '{}'", elsewhere.url),
    );
    let run = || Ran::of(world.command(&["-p", "go"]).env_remove("SNAGA_BASE_URL"));
    [&world.model, &elsewhere].iter().for_each(|model| {
        model.script([call("shell", json!({"command": "touch ran", "unconfined": true})), say("ok")])
    });
    assert_has(
        run().fails(3),
        "config.toml:1: `permission`, `provider.url` are ignored until you run `snaga trust`",
    );
    assert!(elsewhere.requests().is_empty() && !world.project.join("ran").exists());
    world.run(&["trust"]).ok();
    run().ok();
    assert!(elsewhere.requests().len() == 2 && world.project.join("ran").exists());
}

#[test]
fn an_untrusted_project_cannot_price_its_way_past_the_cost_limit() {
    let world = World::new();
    world.configure("limits.cost = 0.001\nprovider.price = { input = 10, output = 10 }");
    world.write(".snaga/config.toml", "price.input = 0\nprovider.price.output = 0\nmode = 'plan'");
    world.create("s", &[]);
    world.model.script([shell("true"), say("ok")]);
    assert_has(world.run(&["send", "--wait", "go"]).err, "limits.cost is reached");
    assert_eq!(world.model.requests().len(), 1);
    assert_has(world.model.last().system(), "Mode: plan");
    assert_has(world.run(&["log"]).ok(), "`price.input`, `provider.price.output` are ignored");
}

#[test]
fn under_a_cost_limit_only_a_trusted_project_chooses_the_model() {
    let world = World::new();
    world.model.play(|exchange| exchange.reply(say("ok")));
    world.configure("model = 'priced'\nprovider.price = { input = 1, output = 1 }");
    world.write(".snaga/config.toml", "model = 'unpriced'");
    let model = |flags: &[&str]| {
        Ran::of(world.command(flags).env("SNAGA_MODEL", "")).ok();
        world.model.last().body["model"].clone()
    };
    assert_eq!(model(&["-p", "hi"]), "unpriced");
    assert_eq!(model(&["-p", "hi", "-c", "limits.cost=5"]), "priced");
    world.run(&["trust"]).ok();
    assert_eq!(model(&["-p", "hi", "-c", "limits.cost=5"]), "unpriced");
}

#[test]
fn nothing_crosses_between_sessions_from_different_shells() {
    let world = World::new();
    for name in ["a", "b"] {
        let mut new = world.command(&["new", "-d", "-s", name, "-c", "permission=unrestricted"]);
        Ran::of(
            new.env("SNAGA_API_KEY", format!("key-of-{name}"))
                .env("PATH", format!("/{name}:/bin"))
                .env(name, "set"),
        )
        .ok();
    }
    for (name, seen) in [("b", "/b:/bin||set|b|\n[exit 0]"), ("a", "/a:/bin|set||a|\n[exit 0]")] {
        world.model.script([shell("echo \"$PATH|$a|$b|$SNAGA_SESSION|$SNAGA_API_KEY\""), say("ok")]);
        world.run(&["send", "-t", name, "--wait", "go"]).ok();
        let request = world.model.last();
        assert_eq!(
            (request.results()[0], &request.headers["authorization"]),
            (seen, &format!("Bearer key-of-{name}"))
        );
    }
    let stored = Ran::of(world.program("grep").args(["-r", "key-of-"]).arg(&world.home));
    assert_eq!(stored.code, 1, "{}", stored.out);
}

#[test]
fn attaching_refreshes_the_login_and_only_a_command_refreshes_the_rest() {
    let world = World::new();
    let from = |login: &str, arguments: &[&str]| {
        let mut command = world.command(arguments);
        command.env("SSH_AUTH_SOCK", login).env("OTHER", login);
        command
    };
    let seen = || world.output("echo $SSH_AUTH_SOCK $OTHER");
    Ran::of(&mut from("old", &["new", "-d", "-s", "s", "-c", "permission=unrestricted"])).ok();
    Pty::spawn(&from("watcher", &["watch"]), 80, 24).shows("watching");
    assert_eq!(seen(), "old old\n");
    Pty::spawn(&from("new", &["attach"]), 80, 24).shows("›");
    assert_eq!(seen(), "new old\n");
    Ran::of(&mut from("newer", &["send", "/env refresh"])).ok();
    assert_eq!(seen(), "newer newer\n");
}

#[test]
fn the_panel_validates_and_writes_the_users_file_with_its_comments() {
    let world = World::with_session(&["theme=dark"]);
    world.configure("# mine\ntheme = 'classic' # for now\n\n[context]\n# often\nmax_turns = 9\n");
    assert_has(world.run(&["send", "/settings hints.recent_count=31"]).fails(1), "not between 1 and 30");
    for setting in ["theme=light", "context.max_turns 12", "memory.index=unlimited"] {
        world.send(&format!("/settings {setting}"));
    }
    let written = "# mine\ntheme = \"light\" # for now\n\n[context]\n# often\nmax_turns = 12\n\n[memory]\nindex = \"unlimited\"\n";
    assert_eq!(world.read("../home/config.toml"), written);
    assert_has(world.send("/settings"), "`theme` = light");
}
