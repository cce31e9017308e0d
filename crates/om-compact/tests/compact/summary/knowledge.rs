//! What the agent itself knew: its plans, findings, lists, todo items, guides and jobs.

use om_compact::late_memory_text;
use om_ledger::{Ledger, Observation, Relevance};
use om_session::{Block, Body, Content, Entry, Json, ToolCall, Usage};
use om_tokens::Tokens;
use serde_json::json;

use super::{busywork, did, exchange, numbered, ran, section, summary};

/// A read with the agent's words before it.
fn saying(text: &str) -> Vec<Body> {
    let call = ToolCall::new("c", "read", Json::of(&json!({"path": "docs/page.txt"})));
    let reply = Body::assistant(Content(vec![Block::text(text), Block::Call(call)]), Usage::default());
    vec![reply, Body::result("c", "read", "Some text of a page. ".repeat(20), false)]
}

#[test]
fn row_52_a_plan_and_each_finding_stay_word_for_word_ahead_of_calls() {
    let plan = format!("My plan:\n{}", numbered("step", 5));
    let finding = |n| format!("Page {n} describes {} of its options wrongly.", n + 2);
    let findings = (0..60).flat_map(|n| saying(&format!("{} Now the next page:", finding(n)))).collect();
    let text = summary([vec![Body::user("Audit the docs.")], saying(&plan), findings, busywork(300)]);
    assert!(text.contains(&plan) && (0..60).all(|n| text.contains(&finding(n))), "{text}");
    assert!(!text.contains("Now the next page"));
}

#[test]
fn row_53_each_item_of_an_old_review_stays_by_its_heading() {
    let detail = |n| (0..25).map(|k| format!("Case {n}.{k} shows it.")).collect::<Vec<_>>().join(" ");
    let heading = |n| format!("### {n}. The cache ignores header number {n}");
    let review: Vec<_> = (1..=12).map(|n| format!("{}\n{}", heading(n), detail(n))).collect();
    let later = (0..30).flat_map(|n| exchange(&format!("And part {n}?"), &detail(100 + n))).collect();
    let text = summary([exchange("Review it.", &review.join("\n\n")), later, vec![Body::user("fix 3")]]);
    assert!((1..=12).all(|n| text.contains(&heading(n))), "{text}");
}

#[test]
fn row_54_the_latest_todo_list_stays_whichever_tool_keeps_it() {
    let whole = |items: &[(&str, &str)]| {
        let todos: Vec<_> =
            items.iter().map(|(text, state)| json!({"content": text, "status": state})).collect();
        did("TodoWrite", json!({"todos": todos}), "Updated.", false)
    };
    let first = whole(&[("Parse dates", "pending"), ("An idea that was dropped", "pending")]);
    let text =
        summary([first, whole(&[("Parse dates", "completed"), ("Reject blanks", "pending")]), busywork(200)]);
    assert!(text.contains("- Reject blanks") && !text.contains("Parse dates") && !text.contains("dropped"));

    let shown = "Remaining items (2):\n  - Tag it [pending]\n  - Ship it [pending]";
    assert!(summary([did("todo", json!({"op": "view"}), shown, false), busywork(200)]).contains(shown));

    let add = |text: &str| did("my_todos", json!({"add": text}), "Added.", false);
    let text = summary([add("Tag it"), add("Ship it"), busywork(200)]);
    assert!(["Tag it", "Ship it"].iter().all(|item| section(&text, "Your todo list").contains(item)));
}

#[test]
fn row_55_a_skill_or_guide_that_it_read_stays_or_is_to_be_read_again() {
    let text = summary([
        did("read", json!({"path": "/home/me/skills/release/SKILL.md"}), "Only the internal track.", false),
        ran("cat web/AGENTS.md", "Use tabs here.", false),
        did("read", json!({"path": "CONTRIBUTING.md"}), &numbered("rule", 900), false),
        busywork(200),
    ]);
    let guides = section(&text, "Skills");
    assert!(guides.contains("Only the internal track.") && guides.contains("Use tabs here."));
    assert!(guides.contains("CONTRIBUTING.md: not shown; read it again"));
}

#[test]
fn row_56_a_background_job_and_the_branch_stay() {
    let commits =
        (0..20).flat_map(|n| ran("git commit -am x", &format!("[topic 1a2b3c{n:02}] Step {n}"), false));
    let text = summary([
        did("bash", json!({"command": "npm run dev", "async": true}), "Started job bg_7.", false),
        ran("make soak", "…\n\nBackgrounded as job bg_8; result will be delivered automatically.", false),
        ran("git worktree add -b fix/rounding ../rounding", "Preparing worktree", false),
        commits.collect(),
        busywork(200),
    ]);
    for fact in ["bg_7", "bg_8", "fix/rounding ../rounding"] {
        assert!(section(&text, "State of the work").contains(fact), "{fact}: {text}");
    }
}

#[test]
fn notes_are_shown_and_what_was_observed_is_not_told_again() {
    let id = || "00000005".into();
    let seen = Observation::new("The port is 8443.", "2026-01-05 09:30", Relevance::High, vec![id()]);
    let line = format!("\n[{}] The port is 8443.\n", seen.id);
    let records = vec![om_ledger::observed(vec![seen], id()), om_ledger::noted("Next: the client.", id())];
    let text = summary([vec![Body::user("Go.")], ran("print-port", "8443", false), busywork(1), records]);
    assert!(text.contains(&line) && section(&text, "Notes").contains("Next: the client."), "{text}");
    assert!(!text.contains("print-port"));
}

#[test]
fn row_71_a_loop_stays_folded() {
    let sentence =
        "I need to look at the configuration once more before I change anything at all, so let me. ";
    let signed = json!({"type": "message", "id": "r", "message": {"role": "assistant", "content": [
        {"type": "text", "text": sentence.repeat(120), "textSignature": "abc"},
    ]}});
    let reply = Entry::from_json(&signed.to_string()).unwrap().body;
    let text = summary([vec![Body::user("Fix it."), reply, Body::user("Go on.")]]);
    assert!((1..5).contains(&text.matches(sentence.trim()).count()), "{text}");
}

#[test]
fn row_71_also_where_only_its_opening_is_shown() {
    let talk = |n| {
        let reply = format!("Reply {n}. {}Then {}", "Let me see. ".repeat(200), numbered("thought", 40));
        exchange("Go on.", &reply.replace('\n', "; "))
    };
    let text = summary([(0..12).flat_map(talk).collect()]);
    assert!(text.lines().any(|line| line.contains("you: Reply") && line.ends_with('…')), "{text}");
    assert!(!text.contains(&"Let me see. ".repeat(8)), "{text}");
}

#[test]
fn late_memory_is_sent_only_if_it_holds_an_observation() {
    let branch = crate::branch_of(exchange("Find the port.", "Found it."));
    let fact = "The server listens on port 8443.";
    let seen = Observation::new(fact, "2026-01-05 09:30", Relevance::High, vec!["00000001".into()]);
    let texts: Vec<_> = (0..200)
        .filter_map(|budget| late_memory_text(&branch, &Ledger::default(), vec![&seen], Tokens(budget)))
        .collect();
    assert!((1..200).contains(&texts.len()), "{}", texts.len());
    assert!(texts.iter().all(|text| text.contains(fact)), "{}", texts[0]);
}
