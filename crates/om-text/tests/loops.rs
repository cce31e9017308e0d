//! Loops in a model's reply.

use om_text::without_loops;

const SENTENCE: &str = "I should open the settings once more before I change anything, so let me read them again to \
    see which port they name. ";

fn numbered(count: usize, line: impl Fn(usize) -> String) -> String {
    (1..=count).map(line).collect()
}

#[test]
fn row_71_a_loop_is_folded_whatever_its_unit() {
    let paragraph =
        |sentences| numbered(sentences, |n| format!("Step {} needs file {}. ", n * n, n % 7)) + "open\n\n";
    let others = ["Wait, I must open the log first. ", "No, the port is what matters here.\n", SENTENCE];
    for (kind, text) in [
        ("a sentence", SENTENCE.repeat(120)),
        ("a few copies", SENTENCE.repeat(10)),
        ("no full stop", SENTENCE.replace('.', ",").repeat(40)),
        ("Japanese", "設定ファイルをもう一度 open してから変更する必要があるので、まず中身を確認して、それから続けます。".repeat(60)),
        ("a paragraph", paragraph(30).repeat(12)),
        ("a page", paragraph(400).repeat(30)),
        ("a code block", format!("{SENTENCE}\n```sh\ncat port\n```\n").repeat(30)),
        ("a list", numbered(90, |n| format!("{n}. {SENTENCE}\n"))),
        ("a counter", numbered(90, |n| format!("Try {n}: {SENTENCE}"))),
        ("no order", numbered(200, |n| others[(n * n / 7 + n / 11 + n.count_ones() as usize) % 3].to_owned())),
    ] {
        let reply = format!("Here is the plan.\n{text}That is a");
        let folded = without_loops(&reply);
        assert!(folded.starts_with("Here is the plan") && folded.ends_with("That is a"), "{kind}: {folded:.2000}");
        assert!((1..10).contains(&folded.matches("open").count()), "{kind}: {folded:.2000}");
        assert_eq!(without_loops(&folded), folded, "{kind}");
    }
}

#[test]
fn a_folded_sentence_can_still_be_read() {
    let reply = format!("So. {}", SENTENCE.repeat(20));
    assert_eq!(without_loops(&reply), format!("So. [{SENTENCE:?} × 20]"));
}

#[test]
fn row_71_what_only_looks_alike_is_no_loop() {
    for text in [
        SENTENCE.repeat(3),
        numbered(220, |n| format!("{n}. Option number {n}, which is described here in some detail\n")),
        numbered(90, |n| {
            format!("- Migrate table_{n} to the new schema, and then check that its rows still add up\n")
        }),
        numbered(200, |n| format!("Case {n}: passed on every platform\n")),
        numbered(90, |n| format!("| {n} | passed on every platform |\n")),
        numbered(90, |n| format!("The request took {} milliseconds to answer.\n", n * 37 % 101)),
        numbered(90, |n| format!("### module_{}\nNo change is needed here. The tests pass.\n", n * n)),
        numbered(900, |n| if n.count_ones() % 2 == 0 { "yes\n" } else { "no\n" }.to_owned()),
        format!("```\n{}```", numbered(90, |n| format!("register_the_next_handler({n});\n"))),
    ] {
        assert_eq!(without_loops(&text), text);
    }
}
