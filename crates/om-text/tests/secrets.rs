//! Masking. The keys are put together here, so that no scanner takes this file for a leak.

use std::borrow::Cow;

use om_text::mask_secrets;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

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
        ("| Password | § |", "hunter2"),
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
API_KEY=<your key>
const token = await getAccessTokenForUser2(id);
secret = config.oauth2ClientSecret
apiKey: process.env.ANTHROPIC_API_KEY,
password: string;
password: Option<String>,
password = base64Password
max_tokens: 1280000
Bearer authentication_scheme
pip install sk-learn-compatible-estimators task-0123456789abcdefghijklmn
https://example.com:8080/a@b git@github.com:a/b.git ssh://git@host/a
postgres://app:${PASSWORD}@db
if pem.starts_with("-----BEGIN PRIVATE KEY-----") {
password = input()
password = getpass("Password: ")
print("password: " + password + "!")
print(f"token: {token}")
token: string
token: Token
max_tokens = 4096
"input_tokens": 1234567890,
token_type: "bearer"
TOKEN_URL=https://example.com/oauth2/token
PASSWORD_FILE=/run/secrets/db
PASSWORD_MIN_LENGTH=12
PASSWORD=
password = ""
SECRET_KEY = os.environ["SECRET_KEY"]
    SECRET_KEY=settings.SECRET_KEY,
PGPASSWORD="$DB_PASS" psql
TOKEN=$(gh auth token)
token: ${{ secrets.GITHUB_TOKEN }}
password: "{{ vault_password }}"
connect(user=user, password=password)
self.token = value
    token = current
let token = next;
{ token: next, kind: 1 }
AccessToken: raw.Token,
fn login(password: &str, token: &'a Token) {
def login(password: str, token: Optional[str] = None):
if token == other || password != expected {
tokens.map(token => token.text)
use token::Kind;
fields = ("password", "email")
getSecret("database")
const STORAGE_KEY = "todos";
<input type="password" name="password">
<li key={item.id}>
    password: The password of the user.
SyntaxError: Unexpected token: else
--- PASS: TestLogin2 (0.00s)
src/token:12:4: warning
the password is wrong
  --token TOKEN  the token to use
docker login --password-stdin -u me
echo "$TOKEN" | docker login --password-stdin
echo yes | sudo tee /etc/flag
git config --global user.name Ada
docker run -u 1000:1000 -p 80:80 app
mysql -u root -p app && mkdir -p out
curl -u "$USER:$PASS" -H "Authorization: Bearer $TOKEN" host
typeof options.apiKey === "string" || token != "("
pub semi_token: Token![;],
const credentials = [...stored];
user_pass = '%s:%s' % pair
**Password:** must be long
| token | The token to use |
| `apiKey` | `string` |
cat token | base64
pw = getpwnam(user)
primary key: id
cookie: string;"#;
    let alarms: Vec<_> = lines.lines().filter(|line| matches!(mask_secrets(line), Cow::Owned(_))).collect();
    assert_eq!(alarms, [""; 0]);
}

/// Where a quoted literal goes, at `§`.
const QUOTED: &str = r#"SECRET_KEY = '§'
export API_KEY="§"
{"user": "a", "password": "§"}
{"command":"echo {\"client_secret\":\"§\"}"}
  db_password: "§"
token = """§"""
const apiKey: string = `§`;
const API_TOKEN: &'static str = "§";
let password = String::from("§");
password := "§"
'secret' => '§',
connect(host="db", password="§")
os.environ["OPENAI_API_KEY"] = "§"
os.getenv("SECRET_KEY", "§")
process.env.JWT_SECRET || '§'
define('DB_PASSWORD', '§');
client.setPassword("§");
if (password === "§") {
#define WIFI_PASSWORD "§"
$env:GITHUB_TOKEN = "§"
<add key="ApiKey" value="§" />
<password>§</password>
ALTER ROLE app WITH PASSWORD '§';
CREATE USER app IDENTIFIED BY '§';
deploy --password '§' --yes
curl -s -u 'admin:§' host
mysql -u root -p'§' app
- **Password**: `§`
| password | `§` |
echo '§' | sudo -S make install
echo "§" | docker login -u me --password-stdin
echo -e '§' | sudo -u www-data -S ls
printf '%s\n' '§' | sudo -S ls
sudo -S ls <<< '§'
echo '§' | sudo -Hu postgres -S psql
echo '§' | sudo -T 30 --user=app --stdin ls
sudo -iu deploy -S ls <<< '§'
echo '§' | sudo -p "Your word: " -S ls
sudo --prompt='Go on: ' -S ls <<< '§'
docker login --password-stdin -u me <<< "§"
poetry config pypi-token.pypi '§'
poetry config -- http-basic.mirror me '§'
poetry config http-basic.mirror --local me '§'
git config --global user.password '§'
http -a 'admin:§' host
sshpass -p "§" ssh host"#;

/// Where a literal goes without quotes.
const BARE: &str = r#"SECRET_KEY=§
export API_KEY=§
STRIPE_KEY=§
.env:3:DB_PASSWORD_PROD=§
PGPASSWORD=§ psql -h db
docker run -e MYSQL_ROOT_PASSWORD=§ mysql
ENV NPM_TOKEN §
DB_PASSWORD=${DB_PASSWORD:-§}
{"content":"PORT=1\nAPI_KEY=§\nHOST=a"}
spring.datasource.password=§
aws_secret_access_key = §
aws configure set aws_secret_access_key §
  password: §
      POSTGRES_PASSWORD: § # local
    - name: DB_PASSWORD¶      value: §
  client_secret: |¶    §¶  port: 1
  password: >+ # rotated¶¶    §¶¶  port: 1
  password: |2-¶    §
- password: |¶    §¶  user: me
Server=db;Password=§;Encrypt=true
https://host/a?api_key=§&page=2
postgres://app:§@db/main
curl -H "X-Api-Key: §" host
Authorization: Bearer §
> Cookie: theme=dark; sid=§
Set-Cookie: sid=§; HttpOnly
curl -b 'sid=§' host
curl host \¶  -u admin:§
mysqldump -h db -p§ app
redis-cli -h cache -a § ping
docker login -u me -p § registry
- **Password:** §
**API key**: §
Secret key: §
DB_PW=§
gh secret set NPM_TOKEN --body §
ldapsearch -x -w § -b base
deploy --api-key=§
deploy --token § --yes
machine host login me password §"#;

fn frames(all: &str) -> Vec<String> {
    all.lines().map(|frame| frame.replace('¶', "\n")).collect()
}

#[test]
fn row_72_a_literal_is_masked_however_plain_it_looks() {
    let mut leaks = Vec::new();
    for frame in [frames(QUOTED), frames(BARE)].concat() {
        for secret in [
            "correctHorseBattery",
            "swordfish",
            "Summer.Rain",
            "QWERTYUIOP",
            "90817263",
            "Tr0ub4dor!3",
            "sésame-ouvre",
        ] {
            let masked = mask_secrets(&frame.replace('§', secret)).into_owned();
            // All of a header's cookies go together.
            if masked != frame.replace("dark; sid=", "").replace('§', "[masked]")
                || mask_secrets(&masked) != masked
            {
                leaks.push(masked);
            }
        }
    }
    assert_eq!(leaks, [""; 0]);
    assert_eq!(mask_secrets("password: |\n  one\n\n  two\nuser: me"), "password: |\n  [masked]\nuser: me");
    assert_eq!(mask_secrets("echo yes | sudo -E pacman -S git"), "echo yes | sudo -E pacman -S git");
    let unset = "poetry config --unset http-basic.mirror && ls";
    assert_eq!(mask_secrets(unset), unset);
    assert!(!mask_secrets("poetry config -- http-basic.mirror me -hunter2").contains("hunter2"));
    assert_eq!(mask_secrets("password: correct horse battery\nuser: me"), "password: [masked]\nuser: me");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4_000, rng_seed: RngSeed::Fixed(72), failure_persistence: None, ..Default::default() })]

    #[test]
    fn row_72_a_random_literal_is_never_left_whole(
        (frame, secret) in prop_oneof![
            (select(frames(QUOTED)), "[a-zA-Z0-9][a-zA-Z0-9 !#$%&()*+,./:;=?@^_{|}~-]{7,60}"),
            (select(frames(BARE)), "[A-Z0-9]{16,40}|[a-z]{8,30}|[a-zA-Z0-9][a-zA-Z0-9+_-]{11,60}={0,2}"),
            // The keys that Django makes.
            (select(frames("SECRET_KEY=§\nSECRET_KEY = '§'\n  SECRET_KEY: §")), "[a-z0-9!@#$%^&*(_=+)-]{50}"),
        ],
    ) {
        let text = format!("it's set here:\n{}\ndone", frame.replace('§', &secret));
        let masked = mask_secrets(&text);
        prop_assert!(!masked.contains(&secret) && masked.ends_with("\ndone"), "{}", masked);
    }

    #[test]
    fn masking_takes_any_text(pieces in prop::collection::vec(select(vec![
        "token", "PASSWORD", "key", "=", ": ", " ", "\"", "'", "\\", "\n", "語", "|", "(", "<", ">", "</", "curl -u a:", "x1", ":-",
    ]), 0..30)) {
        let text = pieces.concat();
        let masked = mask_secrets(&text);
        prop_assert!(masked == text || masked.contains("[masked]"));
    }
}

#[test]
fn a_password_that_only_starts_with_a_quote_is_masked_whole() {
    for password in ["'hunter2", "'hunteré"] {
        assert_eq!(mask_secrets(&format!("postgres://app:{password}@db")), "postgres://app:[masked]@db");
    }
    assert_eq!(mask_secrets("mysql -p'hunter2'"), "mysql -p'[masked]'");
}
