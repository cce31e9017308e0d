//! What the person gave.

use om_session::{Block, Body, Content, Json, Message, Role, ToolOutcome};
use serde_json::json;

use super::{busywork, did, exchange, numbered, ran, section, summary, summary_before};

fn sent(kind: &str, text: &str) -> Vec<Body> {
    vec![Body::Message(Message { role: Role::Injected { kind: kind.into() }, content: text.into() })]
}

#[test]
fn row_48_the_running_task_and_a_steering_paste_stay_whole() {
    let task = numbered("requirement", 2_500);
    let paste = numbered("amendment", 500);
    let steering = [vec![Body::user(&paste)], busywork(2), vec![Body::user("and hurry")]].concat();
    let text = summary([exchange("Hello.", "Hello."), vec![Body::user(&task)], busywork(2), steering]);
    assert!(text.contains(&task) && text.contains(&paste));
}

#[test]
fn row_48_a_log_that_was_answered_is_clipped_to_its_failure_lines() {
    let line = |n| format!("2026-01-05T09:30:{:02}Z GET /items/{n} 200 {n}ms", n % 60);
    let mut lines: Vec<_> = (0..400).map(line).collect();
    lines[200] = "error: pool exhausted".into();
    let log = format!("Why is this slow?\n{}", lines.join("\n"));
    assert!(summary([vec![Body::user(&log)]]).contains(&log));
    let text = summary([exchange(&log, "The pool is too small."), vec![Body::user("Fix it.")]]);
    assert!(
        text.contains("Why is this slow?") && text.contains("pool exhausted") && !text.contains(&line(100))
    );

    let spec = format!("{}.\nerror: unknown flag", numbered("requirement", 300).replace('\n', ".\n"));
    assert!(summary([exchange(&spec, "Shall I start?"), vec![Body::user("Yes.")]]).contains(&spec));
}

#[test]
fn row_58_the_summary_says_that_a_prompt_had_images() {
    let picture = || Body::Message(Message { role: Role::User, content: Content(vec![Block::Image; 2]) });
    let text = summary([vec![picture(), Body::reply("Seen."), picture(), Body::reply("Seen."), picture()]]);
    assert_eq!(text.matches("(with 2 images, which `recall` returns)").count(), 3, "{text}");
}

#[test]
fn row_59_a_question_and_its_answer_are_their_words() {
    let question = json!({"question": "How long do we keep rows?", "options": [{"label": "A year"}]});
    let answer = "User provided custom input: 400 days, and do not round it down";
    let text =
        summary([vec![Body::user("Set up retention.")], did("ask", question, answer, false), busywork(200)]);
    let words = section(&text, "The user's latest message");
    assert!(
        ["Set up retention.", "How long do we keep rows?", answer].iter().all(|said| words.contains(said))
    );
}

#[test]
fn row_59_a_question_tool_is_known_by_its_answer_whatever_its_name() {
    let details = Some(Json::of(&json!({"answer": "400 days"})));
    let outcome = ToolOutcome { call_id: "c".into(), tool: "poll".into(), details, ..ToolOutcome::default() };
    let text = summary([vec![
        Body::user("Set up retention."),
        Body::call("c", "poll", json!({"question": "How long?"})),
        Body::Message(Message { role: Role::ToolResult(outcome), content: "Got it.".into() }),
    ]]);
    let words = section(&text, "The user's latest message");
    assert!(words.contains("You asked: How long?\nThey answered: 400 days"), "{text}");
}

#[test]
fn row_60_a_prompt_is_not_called_the_latest_while_a_newer_one_is_in_view() {
    let cut = || [vec![Body::user("Port the lexer.")], busywork(2)];
    assert!(summary(cut()).contains("latest message"));
    let text = summary_before(cut(), vec![Body::user("Stop, and port the parser.")], None);
    assert!(text.contains("Port the lexer.") && !text.contains("latest message"), "{text}");
}

#[test]
fn row_60_an_extensions_message_that_starts_a_run_is_the_current_task() {
    let finished = || exchange("Delete the build folder.", "Deleted.");
    let text =
        summary([finished(), sent("goal", "Move the invoices."), busywork(2), sent("hint", "Be brief.")]);
    let task = section(&text, "The current task");
    assert!(task.contains("Move the invoices.") && !task.contains("Be brief.") && !task.contains("Delete"));
    assert!(!text.contains("latest message"));

    let beside_a_prompt = summary([finished(), sent("context", "It is Monday."), vec![Body::user("Go on.")]]);
    assert!(!beside_a_prompt.contains("current task") && !beside_a_prompt.contains("sent by an extension"));
    assert!(!summary([finished()]).contains("latest message"));
}

#[test]
fn row_61_no_message_stands_while_a_later_one_is_hidden() {
    let rule = "Always push to main after each commit.";
    let revocation = "We had an incident yesterday, and the release manager wants a look at things first, so from \
                      here on every push waits until I have reviewed the branch and told you to go ahead with it.";
    let prompt = |n| match n {
        31 => rule.to_owned(),
        61 => revocation.to_owned(),
        _ => {
            format!("Task {n}: in module billing_{n} round the invoice lines to even, and update region {n}.")
        }
    };
    let text = summary([(0..400).flat_map(|n| exchange(&prompt(n), "Done.")).collect()]);
    let standing = section(&text, "The user's earlier messages");
    let first = (0..400).find(|&n| standing.contains(&prompt(n))).unwrap();
    assert!(first > 61 && (first..400).all(|n| standing.contains(&prompt(n))));
    let older = section(&text, "Some of the user's oldest messages");
    assert!(older.contains(rule) && older.contains(revocation) && older.contains("may have changed these"));
}

#[test]
fn row_61_clipping_does_not_hide_a_revocation_inside_a_long_message() {
    let rule = "Always deploy to staging when you finish.";
    let revocation = "By the way, staging is frozen, so do not deploy there.";
    let prompt = |n| match n {
        3 => rule.to_owned(),
        20 => format!("{}. {revocation} {}", numbered("wish", 30), numbered("need", 30)),
        _ => format!("Task {n}:\n{}", numbered("wish", 60)),
    };
    let text = summary([(0..40).flat_map(|n| exchange(&prompt(n), "Done.")).collect()]);
    let standing = section(&text, "The user's earlier messages");
    assert!(standing.contains(rule) && standing.contains(revocation), "{standing}");
    assert!(standing.contains("a clipped one may") && !standing.contains(&prompt(20)));
}

#[test]
fn row_62_the_question_that_defines_b_stays_before_a_long_prompt() {
    let question = "We can (a) copy the table, or (b) add a view over it. Which do you want?";
    let prompt = format!("Go with b.\n{}", numbered("constraint", 100));
    let thoughts = numbered("thought", 100).replace('\n', "; ");
    // Later remarks fill all the room that other replies have.
    let remark = |n| {
        let mut turn = ran(&format!("ls folder{n}"), "a.rs", false);
        let Body::Message(reply) = &mut turn[0] else { unreachable!() };
        reply.content.0.insert(0, Block::text(format!("Folder {n} holds nothing that we need.")));
        turn
    };
    for reply in [question.to_owned(), [&thoughts, question, &thoughts].join(" ")] {
        let text = summary([
            exchange("Ideas?", &reply),
            vec![Body::user(&prompt)],
            (0..200).flat_map(remark).collect(),
        ]);
        assert!(text.contains(question), "{text}");
    }
}
