use om_ledger::{Observation, Pin, Relevance};
use om_recall::{ImageRef, Reader, RecallError};
use om_session::{Block, Body, Content, Handle, Json, Message, Role, ToolCall, Usage};
use om_tokens::Tokens;
use serde_json::json;

use crate::{Session, labelled, read};

#[test]
fn an_observation_shows_its_standing_its_sources_and_what_is_missing() {
    let mut session = Session::default();
    let (_, result) = session.run("cargo test", "3 failed");
    let observation = session.observe("Three tests fail", &[&result, "feedbeef"]);
    let id = observation.id;
    let expected = format!(
        "Page 1 of 1.\n[{id}] observation, active, high, 2026-01-05 09:30\n```\nThree tests fail\n```\n\
         Sources that are missing: feedbeef\n\
         [00000001] turn 1, call of bash, result in [00000002]\n```\ncommand: cargo test\n```\n\
         [00000002] turn 1, result of bash \"cargo test\", called in [00000001]\n```\n3 failed\n```\n"
    );
    assert_eq!(session.id(id).unwrap(), expected);

    session.add(om_ledger::dropped(vec![id], result.as_str().into()));
    assert_eq!(session.id(id).unwrap(), expected.replace("active", "dropped"));
}

#[test]
fn a_reflection_shows_its_observations_and_each_of_their_sources_once() {
    let mut session = Session::default();
    let rule = session.add(Body::user("Use pnpm"));
    let (call, result) = session.run("pnpm install", "done");
    let (a, b) =
        (session.observe("Installed", &[&result, &call, &rule]), session.observe("pnpm only", &[&rule]));
    let lost = Observation::new("On another branch", "2026-01-05 09:30", Relevance::Low, vec![]);
    let reflection = session.reflect("The project uses pnpm", &[&a, &b, &lost]);

    let page = session.id(reflection.id).unwrap();
    assert_eq!(
        labelled(&page),
        [reflection.id.to_string(), a.id.to_string(), b.id.to_string(), rule, call, result]
    );
    assert!(page.contains(&format!("missing: {}", lost.id)));
}

#[test]
fn a_pin_comes_back_word_for_word() {
    let mut session = Session::default();
    session.add(om_ledger::pin("Not before\nFriday"));
    assert_eq!(read(&session.id(Pin::new("Not before\nFriday").id).unwrap()).1, "Not before\nFriday");
}

#[test]
fn a_handle_gives_the_original_unless_someone_else_edited_it() {
    let mut session = Session::default();
    let (_, result) = session.run("make", "the long original");
    session.run("make", "another result under the same call id");
    session.edit(&result, Some("short"), true);
    let handle = Handle::of("c", "the long original");
    assert_eq!(read(&session.id(&handle).unwrap()).1, "the long original");

    session.edit(&result, Some("redacted"), false);
    assert_eq!(read(&session.id(&handle).unwrap()).1, "redacted");
    assert!(matches!(session.id(Handle::of("c", "never said")), Err(RecallError::NotFound(_))));
}

#[test]
fn a_reply_shows_its_arguments_and_names_each_result() {
    let mut session = Session::default();
    let call = |id, path| {
        Block::Call(ToolCall::new(id, "write", Json::of(&json!({"path": path, "content": "a\n\"b\""}))))
    };
    let blocks =
        vec![Block::text("Writing"), call("x", "one.txt"), call("y", "two.txt"), call("z", "three.txt")];
    let reply = session.add(Body::assistant(Content(blocks), Usage::default()));
    session.add(Body::result("y", "write", "disk full", true));
    session.add(Body::result("x", "write", "ok", false));
    session.add(Body::call("z", "ls", json!({})));
    session.add(Body::result("z", "ls", "a later turn's", false));

    let page = session.id(reply).unwrap();
    assert!(page.contains("path: two.txt\ncontent: a\n\"b\"\n"));
    assert_eq!(
        read(&page).0[2..],
        [
            "[00000001] turn 1, call of write, result in [00000003]",
            "[00000001] turn 1, call of write, failure in [00000002]",
            "[00000001] turn 1, call of write, no result",
        ]
    );
}

#[test]
fn a_range_lists_each_message_once_over_its_pages() {
    let mut session = Session::default();
    let ids: Vec<_> = (0..60)
        .flat_map(|n| <[_; 2]>::from(session.run(&format!("step {n}"), &"word\n".repeat(500))))
        .collect();
    let pages = session.pages(json!({"id": format!("[{}] .. [{}]", ids[110], ids[3])}), 500);
    assert!(pages.len() > 3);
    assert_eq!(pages.iter().flat_map(|page| labelled(page)).collect::<Vec<_>>(), ids[3..=110]);
    assert!(pages[0].contains("[00000005] call of bash \"step 2\"\n"));
}

#[test]
fn ids_are_read_as_models_write_them() {
    let mut session = Session::default();
    (0..5).for_each(|_| drop(session.run("ls", "Cargo.toml")));
    session.cut();
    let expected = session.id("0000000a").unwrap();
    let handle = Handle::of("c", "Cargo.toml").to_string().to_uppercase();
    for id in ["[0000000A]", " `0000000a` ", "id: 0000000a", "#0000000a.", &handle] {
        assert_eq!(session.id(id).unwrap(), expected, "{id}");
    }
    assert_eq!(
        session.ask(json!({"id": "0000000a", "query": "", "page": 0, "i": "why"}), 2_000).unwrap(),
        expected
    );
    assert_eq!(session.search("0000000a"), expected);

    let searched = session.id("Cargo.toml").unwrap();
    assert!(searched.contains("Nothing has that id") && searched.contains("> Cargo.toml"));
    assert_eq!(session.id("0123456789ab"), Err(RecallError::NotFound("0123456789ab".into())));
    assert_eq!(session.id(" "), Err(RecallError::NothingAsked));
}

#[test]
fn a_query_with_an_id_finds_passages_within_it() {
    let mut session = Session::default();
    let line =
        |n| if n % 1_000 == 500 { format!("panic in worker_{n}\n") } else { format!("line {n} is fine\n") };
    let log: String = (1..=3_000).map(line).collect();
    let (call, result) = session.run("run", &log);
    let (_, elsewhere) = session.run("run", "panic elsewhere");

    let page = session.ask(json!({"id": result, "query": "panic"}), 4_000).unwrap();
    assert_eq!(labelled(&page), [&*result; 3]);
    assert!(["worker_500\n", "worker_1500\n", "worker_2500\n"].iter().all(|name| page.contains(name)));
    let first: usize = read(&page).0[1].rsplit(' ').next().unwrap().parse().unwrap();
    assert!(read(&page).1.starts_with(&line(first)));

    let page = session.ask(json!({"id": format!("{call}..{result}"), "query": "panic"}), 2_000).unwrap();
    assert_eq!(labelled(&page), [result]);
    assert!(
        session
            .ask(json!({"id": elsewhere, "query": "worker"}), 2_000)
            .unwrap()
            .contains("Nothing there matches")
    );
}

#[test]
fn row_84_a_bad_argument_costs_only_itself() {
    let mut session = Session::default();
    let id = session.add(Body::user("error 404 again"));
    session.cut();
    let whole = session.id(&id).unwrap();
    for page in [json!(-1), json!(1.5), json!("1"), json!("first"), json!(null), json!({})] {
        assert_eq!(session.ask(json!({"id": id, "page": page, "query": false}), 2_000).unwrap(), whole);
    }
    assert!(matches!(
        session.ask(json!({"id": id, "page": "2"}), 2_000),
        Err(RecallError::NoSuchPage { .. })
    ));
    for query in [json!(404), json!(["error", "again"])] {
        assert_eq!(labelled(&session.ask(json!({"query": query}), 2_000).unwrap()), [&*id]);
    }
}

#[test]
fn row_58_pages_name_each_image_of_an_entry_once() {
    let mut session = Session::default();
    let blocks = [vec![Block::text("Match these")], vec![Block::Image; 7]].concat();
    let id = session.add(Body::Message(Message { role: Role::User, content: Content(blocks) }));
    let reader = Reader { takes_images: true, ..Reader::default() };
    let found = session.find(json!({"id": id}), reader);
    let pages: Vec<_> = (1..).map_while(|number| found.page(Some(number), Tokens(4_000)).ok()).collect();
    assert!(pages.len() > 1 && pages[0].text.contains("its images follow"));
    let images: Vec<_> = pages.into_iter().flat_map(|page| page.images).collect();
    assert_eq!(
        images,
        (1..=7).map(|block| ImageRef { entry: id.as_str().into(), block }).collect::<Vec<_>>()
    );
    assert!(session.id(&id).unwrap().contains("images not shown"));

    session.edit(&id, Some("redacted"), false);
    assert_eq!(session.find(json!({"id": id}), reader).page(None, Tokens(4_000)).unwrap().images, []);
}
