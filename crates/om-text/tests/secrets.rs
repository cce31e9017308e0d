//! Masking. The keys are put together here, so that no scanner takes this file for a leak.

use std::borrow::Cow;

use om_text::mask_secrets;

const RANDOM: &str = "q7Zk2LmX9vB4nR8tWc3Yp6Hd1Fs5Gj0A";

#[test]
fn row_22_masks_keys_by_their_shape() {
    let prefixes =
        "sk-ant-api03- sk-proj- sk- ghp_ github_pat_ glpat- AIza xoxb-12- sk_live_ npm_ hf_ xai- gsk_";
    let mut keys: Vec<String> = prefixes.split(' ').map(|prefix| format!("{prefix}{RANDOM}")).collect();
    keys.push(format!("AKIA{}", RANDOM[..16].to_uppercase()));
    keys.push(format!("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{RANDOM}"));
    for key in keys {
        assert_eq!(
            mask_secrets(&format!("키 {key}, \"a\\n{key}\"")),
            "키 [masked], \"a\\n[masked]\"",
            "{key}"
        );
    }
}

#[test]
fn row_22_masks_values_by_their_place() {
    let hex = "0123456789abcdef".repeat(2);
    for (frame, secret) in [
        ("curl -H 'Authorization: Bearer §' host", RANDOM),
        ("authorization: Basic §", "dXNlcjpwYXNzd29yZA=="),
        ("postgres://app:§@db:5432/main", "p@ss語"),
        ("redis://:§@cache", "hunter2"),
        ("export AWS_SECRET_ACCESS_KEY=§", "wJa1rXUt/K7MDENG/bPx9RfiC3YzQ2mN8kLp4Ts0"),
        ("STRIPE_KEY='§'", RANDOM),
        ("SECRET_KEY_BASE=§", &hex),
        ("DB_PASSWORD=§\nPORT=1", "correcthorse"),
        ("  password: §", "hunter2!"),
        (r#"{"apiKey": "§", "n": 1}"#, &hex),
        (r#"{\"client_secret\":\"§\"}"#, RANDOM),
        ("https://host/path?access_token=§&page=2", RANDOM),
        ("deploy --token § --yes", RANDOM),
        ("//registry.example/:_authToken=§", RANDOM),
    ] {
        let masked = frame.replace('§', "[masked]");
        assert_eq!(mask_secrets(&frame.replace('§', secret)), masked);
        assert_eq!(mask_secrets(&masked), masked);
    }
}

#[test]
fn row_22_masks_a_private_key_however_it_is_printed() {
    let (begin, end) = (["-----BEGIN RSA PRIVATE", "KEY-----"].join(" "), "-----END RSA PRIVATE KEY-----");
    for text in [
        format!("{begin}\r\n{RANDOM}\r\n{RANDOM}\r\nq7Zk==\r\n{end}\nafter"),
        format!(r#""{begin}\n{RANDOM}\n{RANDOM}\n{end}\n" after"#),
        format!("1:{begin}\n2:{RANDOM}\n3:{RANDOM}\n4:{end}\nafter"),
        format!("{begin}\nProc-Type: 4,ENCRYPTED\n\n{RANDOM}\n{end}\nafter"),
        format!("{begin}\n{RANDOM}\n{RANDOM}\ncut short, and after"),
    ] {
        let masked = mask_secrets(&text);
        assert!(!masked.contains("q7Zk") && masked.contains(&begin) && masked.ends_with("after"), "{masked}");
    }
}

#[test]
fn leaves_hashes_paths_and_code_alone() {
    let lines = r#"commit 9fceb02d0ae598e95dc970b74767f19372d61af8
id: 123e4567-e89b-12d3-a456-426614174000
CACHE_KEY=9fceb02d0ae598e95dc970b74767f19372d61af8
SSH_KEY=/home/dev/.ssh/id_ed25519
OLDPWD=/srv/app
API_KEY=${OPENAI_API_KEY}
API_KEY=your-api-key-here
const token = await getAccessTokenForUser2(id);
secret = config.oauth2ClientSecret
apiKey: process.env.ANTHROPIC_API_KEY,
password: string;
password: Option<String>,
password = base64Password
"password": "Password",
max_tokens: 1280000
Bearer authentication_scheme
pip install sk-learn-compatible-estimators task-0123456789abcdefghijklmn
https://example.com:8080/a@b git@github.com:a/b.git ssh://git@host/a
postgres://app:${PASSWORD}@db
if pem.starts_with("-----BEGIN PRIVATE KEY-----") {"#;
    let alarms: Vec<_> = lines.lines().filter(|line| matches!(mask_secrets(line), Cow::Owned(_))).collect();
    assert_eq!(alarms, [""; 0]);
}
