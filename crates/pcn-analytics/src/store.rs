use std::path::{Path, PathBuf};

use jiff::Timestamp;
use om_tokens::Tokens;
use rusqlite::{Connection, Row, TransactionBehavior, params};
use sha2::{Digest, Sha256};

use crate::database::{self, Contents};
use crate::{Error, Event, Location, Scope, Sum, Summary, Totals};

/// The analytics database. Calls block, so a running session uses a [`Recorder`](crate::Recorder).
///
/// Another program's database at the same path, such as pi-context-ninja's, is left as it is, and the store
/// goes beside it as `<name>.throughline.sqlite`. A corrupt file or a newer schema is refused.
#[derive(Debug)]
pub struct Store {
    pub(crate) db: Connection,
    path: PathBuf,
    retention_days: u32,
}

const DAY_MS: i64 = 24 * 60 * 60 * 1_000;
/// Where counts saturate, so that SQLite's sum of two is still an integer.
const MAX_COUNT: i64 = i64::MAX / 2;
/// A model can call a tool by any name, so only this much of one is kept.
const MAX_TOOL_CHARS: i64 = 64;

impl Store {
    /// Opens the store, creating it if need be. Events are kept for `retention_days`, or for ever if that is 0.
    pub fn open(location: &Location, retention_days: u32) -> Result<Self, Error> {
        let (location, _) = database::find(location)?;
        Ok(Self { db: database::open_to_write(&location)?, path: location.path().into(), retention_days })
    }

    /// Opens the store for a brief look, creating and changing nothing; [`Error::Missing`] if there is none.
    /// Open it again to see later writes.
    pub fn open_read_only(location: &Location) -> Result<Self, Error> {
        let (location, contents) = database::find(location)?;
        let path = location.path().into();
        match contents {
            Contents::Nothing => Err(Error::Missing(path)),
            Contents::Ours => Ok(Self { db: database::open_to_read(&location)?, path, retention_days: 0 }),
        }
    }

    /// The file in use.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Counts the events that the store has never seen, and prunes those past retention: all of it or nothing.
    pub fn record(&mut self, events: &[Event], now: Timestamp) -> Result<(), Error> {
        let failed = Error::sqlite(&self.path);
        let transaction =
            self.db.transaction_with_behavior(TransactionBehavior::Immediate).map_err(&failed)?;
        // A newer Throughline may have upgraded the store since it was opened.
        database::contents(&transaction, &self.path)?;
        events.iter().try_for_each(|event| insert(&transaction, event)).map_err(&failed)?;
        if self.retention_days > 0 {
            let horizon = now.as_millisecond() - i64::from(self.retention_days) * DAY_MS;
            transaction.execute("DELETE FROM events WHERE at_ms < ?", [horizon]).map_err(&failed)?;
        }
        transaction.commit().map_err(&failed)
    }

    /// The sums of a scope, pruned events included.
    pub fn totals(&self, scope: Scope<'_>) -> Result<Totals, Error> {
        let sql = "SELECT kind, events, kept_out, dollars_saved FROM totals WHERE scope = ? AND name = ?";
        let rows = self.rows(sql, scope_key(scope), |row| {
            let sum =
                Sum { events: count(row, 1)?, kept_out: Tokens(count(row, 2)?), dollars_saved: row.get(3)? };
            Ok((row.get::<_, String>(0)?, sum))
        })?;
        let all = rows.iter().fold(Sum::default(), |all, (_, sum)| Sum {
            events: all.events.saturating_add(sum.events),
            kept_out: all.kept_out + sum.kept_out,
            dollars_saved: all.dollars_saved + sum.dollars_saved,
        });
        Ok(Totals { all, by_kind: rows.into_iter().collect() })
    }

    /// At most `limit` of a scope's retained events, newest first.
    pub fn latest(&self, scope: Scope<'_>, limit: u32) -> Result<Vec<Event>, Error> {
        let (column, name) = match scope {
            // Every row matches `'' = ''`. The other scopes are named as their columns are.
            Scope::Lifetime => ("''", ""),
            named => scope_key(named),
        };
        let sql = format!(
            "SELECT key, session, project, at_ms, kind, tool, kept_out, dollars_saved FROM events
             WHERE {column} = ? ORDER BY at_ms DESC, id DESC LIMIT ?"
        );
        self.rows(&sql, (name, limit), |row| {
            let at_ms = row.get(3)?;
            Ok(Event {
                key: row.get(0)?,
                session: row.get(1)?,
                project: row.get(2)?,
                at: Timestamp::from_millisecond(at_ms)
                    .map_err(|_| rusqlite::Error::IntegralValueOutOfRange(3, at_ms))?,
                kind: row.get(4)?,
                tool: row.get(5)?,
                kept_out: Tokens(count(row, 6)?),
                dollars_saved: row.get(7)?,
            })
        })
    }

    pub(crate) fn summary(&self, project: &str) -> Result<Summary, Error> {
        // Both totals are read in one transaction, so that they agree.
        let _transaction = self.db.unchecked_transaction().map_err(Error::sqlite(&self.path))?;
        Ok(Summary {
            path: Some(self.path.clone()),
            project: self.totals(Scope::Project(project))?,
            lifetime: self.totals(Scope::Lifetime)?,
        })
    }

    fn rows<T>(
        &self,
        sql: &str,
        parameters: impl rusqlite::Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>, Error> {
        let rows =
            self.db.prepare_cached(sql).and_then(|mut query| query.query_map(parameters, read)?.collect());
        rows.map_err(Error::sqlite(&self.path))
    }
}

/// Stores `event` and adds it to the totals of its three scopes, unless it was counted before.
fn insert(db: &Connection, event: &Event) -> rusqlite::Result<()> {
    let is_new = db.prepare_cached("INSERT OR IGNORE INTO seen VALUES (?)")?.execute([digest(event)])? > 0;
    if !is_new {
        return Ok(());
    }
    let Event { key, session, project, at, kind, tool, .. } = event;
    let kept_out = event.kept_out.0.min(MAX_COUNT as u64) as i64;
    // One NaN would spoil every total for good.
    let dollars = if event.dollars_saved.is_finite() { event.dollars_saved } else { 0.0 };
    db.prepare_cached("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, substr(?, 1, ?), ?, ?)")?.execute(
        params![key, session, project, at.as_millisecond(), kind, tool, MAX_TOOL_CHARS, kept_out, dollars],
    )?;
    let mut add = db.prepare_cached(
        "INSERT INTO totals VALUES (?1, ?2, ?3, 1, ?4, ?5) ON CONFLICT DO UPDATE
         SET events = events + 1, kept_out = min(kept_out + ?4, ?6), dollars_saved = dollars_saved + ?5",
    )?;
    for (scope, name) in [Scope::Session(session), Scope::Project(project), Scope::Lifetime].map(scope_key) {
        add.execute((scope, name, kind, kept_out, dollars, MAX_COUNT))?;
    }
    Ok(())
}

/// The event's identity in the `seen` table: the first eight bytes of a hash of its kind and key. It is part
/// of the stored format, and changing it would count every old event again.
fn digest(event: &Event) -> i64 {
    let hash = Sha256::new().chain_update(&event.kind).chain_update([0]).chain_update(&event.key).finalize();
    i64::from_be_bytes(std::array::from_fn(|index| hash[index]))
}

/// The `scope` and `name` columns of a scope's rows in the `totals` table.
fn scope_key(scope: Scope<'_>) -> (&'static str, &str) {
    match scope {
        Scope::Session(id) => ("session", id),
        Scope::Project(path) => ("project", path),
        Scope::Lifetime => ("lifetime", ""),
    }
}

/// The count in `column`. SQLite's integers are signed, and a negative one reads as zero.
fn count(row: &Row<'_>, column: usize) -> rusqlite::Result<u64> {
    Ok(row.get::<_, i64>(column)?.max(0) as u64)
}
