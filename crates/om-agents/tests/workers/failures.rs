//! A provider that fails.

use om_agents::{ErrorKind, ModelError, Worker};
use om_ledger::Relevance;
use om_session::{Body, Stop};
use om_tokens::Tokens;
use serde_json::json;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn row_18_a_failure_backs_off_changes_nothing_and_is_told_once() {
    let (mut session, _) = Session::with_prompts(1, 0);
    let (mut warnings, mut pauses) = (Vec::new(), Vec::new());
    let half_right = observations(json!([note("Good", ["00000002"]), note("Lost", ["nowhere"])]));
    for answers in [
        vec![error("429 Too Many Requests")],
        vec![error("503 Service Unavailable")],
        vec![Answer::Hang],
        vec![prose("I cannot help with that."), prose("No.")],
        vec![error("No API key found for anthropic")],
        vec![stopped(observations(json!([])), Stop::Error)],
        vec![half_right, error("Connection error.")],
        vec![error("\x1b[2Jterminated")],
    ] {
        let report = session.step(answers).await;
        assert_eq!((report.records, report.progress), (vec![], None));
        warnings.extend(report.warning);
        pauses.push(session.wait_out_pause());
    }
    assert_eq!(warnings, ["The observer failed: 429 Too Many Requests. It will try again later."]);
    assert_eq!(pauses, [30, 60, 120, 240, 480, 960, 1_800, 1_800]);
    assert_eq!(session.status().last_errors, [(Worker::Observer, "terminated".into())]);

    session.step([]).await;
    assert_eq!((session.status().last_errors, session.status().paused_until), (vec![], None));
    session.add(Body::user("More"));
    assert!(session.step([error("503")]).await.warning.is_some());
    assert_eq!(session.wait_out_pause(), 30);
}

#[tokio::test]
async fn row_42_a_spent_quota_pauses_every_worker_until_it_resets() {
    for (text, seconds) in [
        ("You have hit your ChatGPT usage limit (plus plan). Try again in ~143 min.", 143 * 60),
        ("Server requested 7200s retry delay (max: 60s). 429 rate_limit_error", 7_200),
        ("Your quota will reset after 18h31m10s.", 66_670),
        ("GoUsageLimitError: Resets in 2hr 15min. Enable available balance", 8_100),
        ("Monthly Google AI Ultra allowance reached (resets in 3 days). Use a key", 3 * 86_400),
        (r#"429 {"status": "RESOURCE_EXHAUSTED", "retryDelay": "95s"}"#, 95),
        ("429 rate limited retry-after-ms=600000", 600),
        (r#"{"type":"usage_limit_reached","resets_at":1767609000}"#, 3_600),
        ("Usage limit reached. Your limit will reset at 2026-01-05T11:30:00Z", 7_200),
        (r#"429 {"code":"1308","message":"您的限额将在 2026-01-05 20:30:00 重置"}"#, 3 * 3_600),
        ("Usage limit reached. Your limit will reset at 2020-01-01 00:00:00", 1_800),
        ("429 insufficient_quota: check your plan and billing details", 1_800),
        ("Quota exceeded. Try again in 99999999 days", 31 * 86_400),
    ] {
        let mut session = Session::new();
        session.options.reflect_after = Tokens(1);
        session.observed("Something", Relevance::Low);
        let report = session.step([error(text)]).await;
        assert_eq!((report.worker, report.requests), (Worker::Reflector, 1));
        session.add(Body::user("The observer is due now"));
        assert_eq!(session.wait_out_pause(), seconds, "{text}");
        assert_eq!(session.job().unwrap().worker(), Worker::Observer);
    }
}

#[tokio::test]
async fn another_failure_does_not_end_a_wait_that_the_provider_asked_for() {
    let (mut session, _) = Session::with_prompts(1, 0);
    let job = session.job().unwrap();
    let limited = ModelError::new("429 rate limited retry-after-ms=600000");
    session.scheduler.end_side_request(job.model(), Some(&limited), session.now);
    session.model.answers.lock().unwrap().push_back(error("503 unavailable"));
    let outcome = job.run(&session.model).await;
    session.finish(outcome);
    assert_eq!(session.wait_out_pause(), 600);
}

#[tokio::test]
async fn row_17_an_overflow_shrinks_the_next_request() {
    for (text, shrinks) in [
        ("prompt is too long: 213462 tokens > 200000 maximum", true),
        ("Your input exceeds the context window of this model", true),
        ("The input token count (1196265) exceeds the maximum number of tokens allowed", true),
        ("400 the request exceeds the available context size, try increasing it", true),
        ("500 Context size has been exceeded.", true),
        ("413 status code (no body)", true),
        ("Throttling error: Too many tokens, please wait before trying again.", false),
        ("503 Service Unavailable", false),
    ] {
        let (mut session, _) = Session::with_prompts(20, 100);
        session.step([error(text)]).await;
        session.wait_out_pause();
        session.step([]).await;
        let [first, second] = &session.requests()[..] else { panic!() };
        assert_eq!(source_ids(second).len() <= 10, shrinks, "{text}");
        assert_eq!(second.max_tokens < first.max_tokens, shrinks, "{text}");
    }
}

#[tokio::test]
async fn a_failing_reflector_or_dropper_does_not_starve_the_observer() {
    let (mut session, _) = Session::with_prompts(1, 0);
    (session.options.reflect_after, session.options.pool_target) = (Tokens(1), Tokens(1));
    session.step([]).await;
    assert_eq!(session.step([error("400 bad schema")]).await.worker, Worker::Reflector);
    session.add(Body::user("More"));
    assert_eq!(session.drain().await.len(), 1);

    session.wait_out_pause();
    assert_eq!(session.step([]).await.worker, Worker::Reflector);
    let report = session.step([prose("Drop it all"), prose("I said so")]).await;
    assert_eq!(
        (report.events[0].0, &report.events[0].1["reason"]),
        ("dropper.result", &json!("no_tool_call"))
    );
    assert_eq!((session.ledger.counts().reflections, session.ledger.counts().dropped), (2, 0));
    session.add(Body::user("Yet more"));
    assert_eq!(session.job().unwrap().worker(), Worker::Observer);
}

const OVER_THE_RATE: &str = "429 Request too large for gpt-4o in organization org-x on tokens per min (TPM): Limit 30000, \
    Requested 41000. Visit https://platform.openai.com/account/rate-limits to learn more.";
const OVER_THE_CREDIT: &str = "402 This request requires more credits, or fewer max_tokens. You requested up to 32000 tokens, but can only afford 9000.";

#[test]
fn row_81_errors_have_kinds() {
    for (text, kind) in [
        (OVER_THE_RATE, ErrorKind::TooLargeForRate),
        (OVER_THE_CREDIT, ErrorKind::OutputLimit),
        (
            "400 max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens",
            ErrorKind::OutputLimit,
        ),
        (
            "400 max_tokens is too large: 32000. This model supports at most 16384 completion tokens",
            ErrorKind::OutputLimit,
        ),
        ("input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000", ErrorKind::Overflow),
        ("prompt is too long: 200,429 tokens", ErrorKind::Overflow),
        ("Too many tokens, please wait before trying again.", ErrorKind::RateLimit),
        ("Bedrock HTTP 429: Too many tokens per day", ErrorKind::RateLimit),
        ("429 insufficient_quota", ErrorKind::Quota),
        ("No API key found for anthropic", ErrorKind::Auth),
        ("Connection error.", ErrorKind::Other),
    ] {
        assert_eq!(ModelError::new(text).kind(), kind, "{text}");
    }
    assert_eq!(ModelError::from_status(429, "Too many tokens").kind(), ErrorKind::RateLimit);
    assert!(ModelError::from_status(413, "").is_overflow());
}

#[tokio::test]
async fn row_81_a_request_that_can_never_pass_is_not_sent_again_unchanged() {
    for (text, sources) in [(OVER_THE_RATE, 1..=10), (OVER_THE_CREDIT, 20..=20)] {
        let (mut session, _) = Session::with_prompts(20, 100);
        session.step([error(text)]).await;
        assert_eq!(session.wait_out_pause(), 30, "{text}");
        session.step([]).await;
        let [first, second] = &session.requests()[..] else { panic!() };
        assert!(sources.contains(&source_ids(second).len()), "{text}");
        assert!(second.max_tokens <= first.max_tokens.times(0.5), "{text}");
    }
}

#[tokio::test]
async fn the_next_model_takes_over_and_the_first_is_tried_again_later() {
    let (mut session, _) = Session::with_prompts(1, 0);
    session.fallbacks = vec![named("home", "second")];
    let report = session.step([error("503")]).await;
    assert_eq!(
        report.warning.unwrap(),
        "The observer failed on home/first: 503. It uses home/second meanwhile."
    );
    assert!(session.scheduler.observer_is_healthy(&session.plan(), session.now));
    assert_eq!(session.job().unwrap().model().id, "second");
    session.step([]).await;
    assert_eq!(session.contents().len(), 1);
    assert_eq!(session.status().last_errors, [(Worker::Observer, "home/first: 503".into())]);
    assert_eq!(session.status().paused_until, None);

    session.add(Body::user("More"));
    session.wait(30);
    assert_eq!(session.job().unwrap().model().id, "first");
    assert_eq!(session.step([error("503")]).await.warning, None);
    session.step([error("503")]).await;
    assert!(!session.scheduler.observer_is_healthy(&session.plan(), session.now));
}

#[tokio::test]
async fn row_81_a_spent_quota_holds_for_its_provider_on_any_branch() {
    let (mut session, _) = Session::with_prompts(1, 0);
    session.fallbacks = vec![named("home", "second"), named("away", "third")];
    session.step([error("You have hit your usage limit")]).await;
    session.scheduler.leave_branch();
    assert_eq!(session.job().unwrap().model().id, "third");
}
