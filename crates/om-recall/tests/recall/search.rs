use om_recall::{Document, Found, Reader, each_document, origins, retracted_origins};
use om_session::{Block, Body, Content, Usage};
use om_tokens::Tokens;
use serde_json::json;

use crate::{Session, labelled};

/// A session in which each of `texts` is a tool's result that has been cut.
fn cut(texts: &[&str]) -> (Session, Vec<String>) {
    let mut session = Session::default();
    let ids = texts.iter().map(|text| session.run("x", text).1).collect();
    session.cut();
    (session, ids)
}

#[test]
fn row_36_names_paths_scripts_and_punctuation_are_found() {
    let cases = [
        (
            "see crates/web/src/api.rs:12",
            &["src/api.rs", "\"src/api.rs\"", "/home/me/crates/web/src/api.rs"][..],
        ),
        (
            "fn parseHTTPHeader()",
            &["parse header", "parse_http_header", "PARSEHTTPHEADER", "parsing headers"],
        ),
        ("MAX_RETRY_COUNT = 7", &["maxRetryCount", "retry"]),
        ("金曜日より前には本番へ反映しないでください", &["本番", "本番に反映", "曜"]),
        ("금요일 전에는 배포하지 마세요", &["배포", "배포를"]),
        ("Ошибка подключения", &["ошибка", "ОШИБКА"]),
        (
            "error[E0502]: cannot borrow `*self` as mutable",
            &["cannot borrow `*self`", "E0502", "\"cannot borrow", "borrow AND (NOT"],
        ),
        ("if (a !== b) ?? c", &["!==", "??"]),
        ("commit 9fceb02d0ae598e95dc970b74767f19372d61af8", &["9fceb02"]),
    ];
    let (mut session, ids) = cut(&cases.map(|(text, _)| text));
    for ((text, queries), id) in cases.iter().zip(ids) {
        for query in *queries {
            let page = session.search(query);
            assert!(
                labelled(&page).first() == Some(&id) && page.contains(&format!("> {text}\n")),
                "{query}: {page}"
            );
        }
    }
}

#[test]
fn an_exact_match_beats_many_near_ones() {
    let long = format!("{} loadUser(id) {}", "filler ".repeat(5_000), "filler ".repeat(5_000));
    let (mut session, ids) =
        cut(&[&long, &"loadUserProfile ".repeat(9), &"load the user ".repeat(9), "unrelated"]);
    let page = session.search("loadUser");
    assert_eq!(labelled(&page)[..2], ids[..2]);
    assert!(page.contains("filler loadUser(id) filler") && page.len() < 1_500);
}

#[test]
fn a_rare_word_counts_for_more_than_a_common_one() {
    let mut texts = vec!["the build is in the state that the build was in"; 20];
    texts.insert(3, "a deadlock occurred");
    let (mut session, ids) = cut(&texts);
    assert_eq!(session.hits("the build deadlock")[0], ids[3]);
}

#[test]
fn what_shares_only_a_common_word_is_left_out() {
    let mut texts = vec!["the build is fine"; 100];
    texts.insert(3, "a deadlock occurred");
    let (mut session, ids) = cut(&texts);
    assert_eq!(session.hits("the deadlock"), [&*ids[3]]);
}

#[test]
fn the_users_words_come_before_a_tools_and_thinking_last() {
    let mut session = Session::default();
    let user = session.add(Body::user("staging first"));
    let (_, result) = session.run("x", "staging again");
    let thinking = Content(vec![Block::Thinking { text: "staging maybe".into(), signed: true }]);
    let thought = session.add(Body::assistant(thinking, Usage::default()));
    session.cut();
    assert_eq!(session.hits("staging"), [user, result, thought]);
}

#[test]
fn it_reads_what_is_out_of_view_and_nothing_twice() {
    let mut session = Session::default();
    let (argument, _) = session.run("grep zebra", "none");
    session.add(Body::call("r", "recall", json!({"query": "zebra"})));
    session.add(Body::result("r", "recall", "an earlier answer on zebra", false));
    let hosts = session.summarise("the host on zebra", json!({"readFiles": []}));
    session.summarise("ours on zebra", json!({"type": "om.folded"}));
    session.summarise("the summary in view on zebra", json!(null));
    let (_, shaped) = session.run("x", "shaped zebra");
    session.edit(&shaped, Some("[notice]"), true);
    let (_, seen) = session.run("x", "zebra in view");
    let observation = session.observe("observed zebra", &[&seen]);
    let reflection = session.reflect("reflected zebra", &[&observation]);

    let mut hits = session.hits("zebra");
    let mut expected = [argument, hosts, shaped, observation.id.to_string(), reflection.id.to_string()];
    hits.sort();
    expected.sort();
    assert_eq!(hits, expected);
    assert!(session.search("giraffe").contains("Nothing matches"));
}

#[test]
fn repeats_share_a_place_and_the_rest_is_paged() {
    let distinct: Vec<String> = (0..20).map(|n| format!("the needle of run {n}")).collect();
    let texts: Vec<&str> = distinct.iter().map(String::as_str).chain(["needle"; 150]).collect();
    let (mut session, ids) = cut(&texts);
    let pages = session.pages(json!({"query": "needle"}), 4_000);
    assert_eq!(pages.iter().map(|page| labelled(page).len()).collect::<Vec<_>>(), [8, 8, 5]);
    assert_eq!(labelled(&pages[0])[0], ids[169]);
    assert!(
        pages[0]
            .contains(&format!("same passage in [{}] [{}] [{}] and 146 more", ids[168], ids[167], ids[166]))
    );
}

#[test]
fn row_85_accents_and_case_do_not_matter() {
    let cases = [
        ("La autenticación caduca", &["autenticacion", "AUTENTICACIÓN", "autenticacio\u{301}n"][..]),
        ("le re\u{301}sume\u{301} est vide", &["résumé", "resume"]),
        ("the cafe is shut", &["café"]),
        ("fn maxÜberGröße()", &["übergrösse", "GROSSE"]),
        ("İstanbul ½ Łódź", &["istanbul", "lodz"]),
        ("ο λόγος", &["ΛΟΓΟΣ"]),
    ];
    let (mut session, ids) = cut(&cases.map(|(text, _)| text));
    for ((text, queries), id) in cases.iter().zip(ids) {
        for query in *queries {
            let page = session.search(query);
            assert!(labelled(&page).first() == Some(&id) && page.contains(text), "{query}: {page}");
        }
    }
}

#[test]
fn the_spelling_that_was_typed_comes_first() {
    let (mut session, ids) = cut(&["un año", "un ano"]);
    assert_eq!(session.hits("año"), ids);
}

#[test]
fn row_87_a_person_searches_all_and_is_answered_about_the_search() {
    let mut session = Session::default();
    let id = session.add(Body::user("still in view"));
    let reader = Reader { sees_nothing: true, ..Reader::default() };
    let Found::Search(search) = session.find(json!({"query": "view"}), reader) else { panic!("no search") };
    assert_eq!((&search.hits.listed[0].id, &*search.hits.listed[0].passage), (&id, "still in view"));

    let nothing = session.find(json!({"query": "zebra"}), reader);
    assert!(nothing.is_nothing());
    assert_eq!(nothing.page(None, Tokens(500)).unwrap().text, "Page 1 of 1.\nNothing matches \"zebra\".\n");
}

#[test]
fn a_session_knows_the_origin_of_each_of_its_documents() {
    let mut session = Session::default();
    let user = session.add(Body::user("the walrus"));
    let observation = session.observe("saw a walrus", &[&user]);
    session.reflect("walruses recur", &[&observation]);
    session.add(om_ledger::pin("mind the walrus"));

    let own = origins(&session.branch, &session.ledger);
    let is_own =
        |document: Document| if own.contains(&document.origin) { Ok(()) } else { Err(document.text) };
    assert_eq!(each_document(&session.branch, &session.ledger, "", None, is_own), Ok(()));
    assert!(retracted_origins(&session.branch, &session.ledger).is_empty());
}
