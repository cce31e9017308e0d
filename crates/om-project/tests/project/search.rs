use std::fs;
use std::process::Command;

use om_project::{Asker, LIMITS, Limits, Project, session_key};
use om_recall::RecallError;
use om_session::{Body, Compaction, Edit, Message, Reply, Role};
use serde_json::json;

use crate::{Home, Session, age, history_in, look_up, search};

#[test]
fn a_hit_has_its_date_and_ids_that_resolve() {
    let home = Home::new();
    let call = Body::call("c", "bash", json!({"command": "make test"}));
    home.store(
        "yesterday",
        [Body::user("Go"), call, Body::result("c", "bash", "deadlock in the pool", true)],
    );
    let key = session_key("yesterday");
    home.with_and_without_index(|history| {
        let page = search(history, "deadlock");
        assert!(page.contains(&format!("[{key}/00000003] 2027-01-0")), "{page}");
        assert!(page.contains(&format!("called in [{key}/00000002]\n> deadlock in the pool")), "{page}");
        assert!(look_up(history, &format!("[{key}/00000002]")).unwrap().contains("command: make test"));
        let range = look_up(history, &format!("{key}/00000001..{key}/00000002")).unwrap();
        assert!(range.contains("range: 2.") && range.contains(&format!("[{key}/00000001] user")));
        assert!(look_up(history, &key).unwrap().contains("range: 3."));
        let within = Session::default().ask(history, json!({"id": key, "query": "pool"}), Asker::default());
        assert!(within.unwrap().contains("> deadlock"));
        for unknown in [format!("{key}/deadlock"), "s00000000/00000001".into()] {
            assert_eq!(look_up(history, &unknown), Err(RecallError::NotFound(unknown)));
        }
    });
}

#[test]
fn earlier_hits_follow_this_sessions_on_the_first_page() {
    let home = Home::new();
    home.store("yesterday", [Body::user("needle of yesterday")]);
    let said = (0..20).map(|n| Body::user(format!("needle {n}")));
    let today = Session::of("today", said.chain([Body::Compaction(Compaction::default())]));
    let page = today.ask(&mut home.history(), json!({"query": "needle"}), Asker::default()).unwrap();
    assert!(page.starts_with("Page 1 of 3") && page.ends_with("> needle of yesterday\n"), "{page}");
}

#[test]
fn the_index_finds_what_a_search_of_one_session_finds() {
    let cases = [
        ("see crates/web/src/api.rs:12", &["src/api.rs"][..]),
        ("fn parseHTTPHeader()", &["parse header", "parse_http_header", "parsehttpheader"]),
        ("MAX_RETRY_COUNT = 7", &["maxRetryCount", "retry"]),
        ("pushed to GitHub", &["github"]),
        ("金曜日より前には本番へ反映しない", &["本番", "本番に反映"]),
        ("La autenticación caduca", &["autenticacion", "AUTENTICACIÓN"]),
        (
            "error[E0502]: cannot borrow `*self`",
            &["\"cannot borrow", "borrow AND (NOT", "NEAR(E0502*", "E0502 ½"],
        ),
        ("commit 9fceb02d0ae598e95dc970b74767f19372d61af8", &["9fceb02"]),
    ];
    let home = Home::new();
    home.store("yesterday", cases.map(|(text, _)| Body::user(text)));
    home.with_and_without_index(|history| {
        for (text, query) in
            cases.iter().flat_map(|(text, queries)| queries.iter().map(move |query| (text, query)))
        {
            assert!(search(history, query).contains(&format!("> {text}\n")), "{query}");
        }
        assert!(search(history, "?? \" \0").contains("Nothing matches"));
    });
    assert_eq!(home.history().status().indexed, 1);
}

#[test]
fn an_old_phrase_of_common_words_is_found_among_thousands_of_newer_matches() {
    let home = Home::new();
    age(&home.store("old", [Body::reply("the build failed again")]), 30);
    home.store("newer", (0..4_100).map(|n| Body::reply(format!("again failed build the {n}"))));
    home.with_and_without_index(|history| {
        let page = search(history, "the build failed again");
        assert_eq!(page.lines().find(|line| line.starts_with('>')), Some("> the build failed again"));
    });
}

#[test]
fn a_project_is_a_repository_with_its_worktrees() {
    let home = Home::new();
    let git = |args: &str| {
        let mut git = Command::new("git");
        git.current_dir(home.path("shop")).env("HOME", home.path("")).args(args.split(' '));
        assert!(git.output().unwrap().status.success(), "{args}");
    };
    git("init");
    git("-c user.name=a -c user.email=a@example.com commit --allow-empty -m first");
    git("worktree add ../feature");
    git("worktree add ../removed");
    for folder in ["shop/src", "shop/vendored/.git", "other", "archive", ".git"] {
        fs::create_dir_all(home.path(folder)).unwrap();
    }
    fs::copy(home.path("feature/.git"), home.path("archive/.git")).unwrap();
    let folders = ["shop/src", "feature", "removed", "shop/vendored", "other", "archive"];
    for (number, cwd) in folders.iter().enumerate() {
        home.store_in(cwd, &number.to_string(), [Body::user(format!("needle in {cwd}."))]);
    }
    let project = |cwd| Project::at(&home.path(cwd), &home.path(""));
    let store = om_project::SessionStore { folders: Vec::new(), restore: |entries| entries };
    om_project::History::new(project("removed"), store, "2", LIMITS).index_now().unwrap();
    git("worktree remove ../removed");

    home.with_and_without_index(|history| {
        let page = search(history, "needle");
        assert_eq!(
            folders.map(|cwd| page.contains(&format!("in {cwd}."))),
            [true, true, true, false, false, false]
        );
    });
    assert_eq!(project("feature").folder(), project("shop/src").folder());
    assert_ne!(project("other").folder(), project("sessions").folder());
}

#[test]
fn what_was_hidden_forgotten_or_deleted_is_not_found_even_while_the_index_holds_it() {
    let said = || Body::user("the walrus");
    let hide = Body::Edit(Edit { target: "00000001".into(), content: None, own: None });
    for retraction in [Some(hide), Some(om_ledger::forget("00000001")), None] {
        let home = Home::new();
        let path = home.store("yesterday", [said()]);
        home.with_and_without_index(|history| assert!(search(history, "walrus").contains("> the walrus")));
        match retraction {
            Some(retraction) => drop(home.store("yesterday", [said(), retraction])),
            None => fs::remove_file(path).unwrap(),
        }
        home.with_and_without_index(|history| {
            assert!(search(history, "walrus").contains("Nothing matches"));
            assert!(look_up(history, &format!("{}/00000001", session_key("yesterday"))).is_err());
        });
        let index = fs::read(home.history().status().path).unwrap();
        assert!(!String::from_utf8_lossy(&index).contains("the walrus"));
    }
}

#[test]
fn what_a_fork_forgot_is_not_found_in_its_parent() {
    let home = Home::new();
    let pin = om_ledger::Pin::new("mind the walrus").id.to_string();
    let parent = || [Body::user("the walrus"), om_ledger::pin("mind the walrus")];
    let fork = || parent().into_iter().chain(["00000001", &pin].map(om_ledger::forget));
    home.store("first", parent());
    let id = format!("{}/00000001", session_key("first"));
    assert_eq!(search(&mut home.history(), "walrus").matches("the walrus").count(), 2);

    let ask = |arguments| Session::of("today", fork()).ask(&mut home.history(), arguments, Asker::default());
    assert!(ask(json!({"query": "walrus"})).unwrap().contains("Nothing matches"));
    assert_eq!(ask(json!({"id": id})), Err(RecallError::Withheld));

    home.store("later", fork());
    home.with_and_without_index(|history| {
        assert!(search(history, "walrus").contains("Nothing matches"));
        assert_eq!(look_up(history, &id), Err(RecallError::Withheld));
    });
}

#[test]
fn row_73_nor_is_a_reply_that_repeats_it() {
    let home = Home::new();
    let parent = || [Body::user("Feed the walrus"), Body::reply("Feed the walrus, and the seal")];
    home.store("first", parent());
    home.store("later", parent().into_iter().chain([om_ledger::forget("00000001")]));
    let reply_in = |session| format!("{}/00000002", session_key(session));
    home.with_and_without_index(|history| {
        assert!(search(history, "walrus").contains("Nothing matches"));
        assert!(search(history, "seal").contains("[retracted], and the seal"));
        assert_eq!(look_up(history, &reply_in("first")), Err(RecallError::Withheld));
        assert!(look_up(history, &reply_in("later")).unwrap().contains("[retracted], and the seal"));
    });
}

#[test]
fn a_subagents_session_is_not_searched() {
    let home = Home::new();
    let helper = home.store("helper", [Body::user("needle")]);
    fs::rename(home.store("all", []), home.path("sessions/all.jsonl")).unwrap();
    assert!(helper.exists() && search(&mut home.history(), "needle").contains("Nothing matches"));
}

#[test]
fn no_key_is_found_or_indexed() {
    let home = Home::new();
    let key = format!("ghp_{}", "zx9qw3lm1".repeat(4));
    home.store("yesterday", [Body::user(format!("{} deploy uses {key}", "word ".repeat(793)))]);
    home.with_and_without_index(|history| {
        assert!(search(history, "deploy uses").contains("deploy uses"));
        assert!(search(history, &key[4..]).contains("Nothing matches"));
    });
    assert!(!String::from_utf8_lossy(&fs::read(home.history().status().path).unwrap()).contains("zx9qw3"));
}

#[test]
fn a_session_on_local_models_alone_is_not_offered_to_a_hosted_one() {
    let home = Home::new();
    let reply = |provider: &str, text: &str| {
        let reply = Reply { provider: provider.into(), model: "m".into(), ..Reply::default() };
        Body::Message(Message { role: Role::Assistant(reply), content: text.into() })
    };
    home.store("local", [reply("llama", "needle kept at home")]);
    home.store("both models", [reply("llama", "needle that was sent on"), reply("cloud", "Yes")]);
    home.project().note_local_model("llama", "m").unwrap();
    home.with_and_without_index(|history| {
        let hosted = Asker { is_hosted: true, ..Asker::default() };
        let page = Session::default().ask(history, json!({"query": "needle"}), hosted).unwrap();
        assert!(page.contains("sent on") && !page.contains("at home"));
        assert!(Session::default().ask(history, json!({"id": session_key("local")}), hosted).is_err());
        assert!(search(history, "needle").contains("at home"));
    });
}

#[test]
fn past_a_limit_the_oldest_are_left_out_and_counted() {
    let home = Home::new();
    let mut bytes = 0;
    for days in 1..=3 {
        let path = home.store(&days.to_string(), [Body::user(format!("needle {days}"))]);
        age(&path, days);
        bytes = path.metadata().unwrap().len();
    }
    home.history().index_now().unwrap();
    for limits in [Limits { sessions: 2, ..LIMITS }, Limits { bytes: 2 * bytes, ..LIMITS }] {
        let mut history = history_in(&home.path(""), limits);
        let page = search(&mut history, "needle");
        assert!(page.contains("needle 1") && page.contains("needle 2") && !page.contains("needle 3"));
        assert_eq!((history.status().sessions, history.status().left_out), (2, 1));
    }
    assert_eq!(history_in(&home.path(""), Limits { file_bytes: bytes - 1, ..LIMITS }).status().left_out, 3);
}
