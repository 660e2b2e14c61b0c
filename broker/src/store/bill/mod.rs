//! The bill: what each request to a model has used.

mod misses;
mod report;

use anyhow::Result;
use futures_util::future::BoxFuture;
use rusqlite::{Connection, params};
use snaga_shared::SessionId;

use super::{Store, rows};
use crate::record::{Booking, BookingStage, Charge};

/// The session that a request is made for. Its lead, if it has one, pays too.
#[derive(Clone, Copy, Default)]
pub struct Payer {
    pub session: Option<SessionId>,
    pub lead: Option<SessionId>,
}

/// Marks the requests that were under way when the last broker ended.
pub(super) fn close_abandoned(db: &Connection) -> Result<()> {
    if db.prepare("SELECT 1 FROM requests WHERE stage = 'sent'")?.exists([])? {
        db.execute("UPDATE requests SET stage = 'uncounted' WHERE stage = 'sent'", [])?;
    }
    Ok(())
}

fn book(db: &Connection, payer: Payer, booking: &Booking) -> Result<()> {
    match &booking.stage {
        BookingStage::Sent => open(db, payer, booking),
        BookingStage::Refused => rows::execute(db, "DELETE FROM requests WHERE id = ?", [booking.id]),
        BookingStage::Ended(charge) => {
            // The disk may have been full when the request was sent.
            open(db, payer, booking)?;
            end(db, booking, charge)
        }
    }
}

fn open(db: &Connection, payer: Payer, booking: &Booking) -> Result<()> {
    let sql = "INSERT OR IGNORE INTO requests (id, session, lead, seq, project, purpose, model, began, ended)
               VALUES (?1, ?2, ?3, (SELECT max(seq) FROM records WHERE session = ?2),
                       (SELECT project FROM sessions WHERE id = ?2), ?4, ?5, ?6, ?6)";
    let Booking { id, purpose, model, began, .. } = booking;
    let session = payer.session.map(|id| id.0);
    let lead = payer.lead.map(|id| id.0);
    rows::execute(db, sql, params![id, session, lead, purpose, model, began.0])
}

fn end(db: &Connection, booking: &Booking, charge: &Charge) -> Result<()> {
    let sql =
        "UPDATE requests SET stage = ?, ended = ?, input = ?, cached = ?, cache_written = ?, output = ?,
                                   reasoning = ?, cost = ?, miss = ?, missed = ?, miss_cost = ?
               WHERE id = ? AND stage = 'sent'";
    let miss = misses::diagnose(db, booking, charge)?;
    let usage = &charge.usage;
    let values = params![
        if charge.is_counted { "counted" } else { "uncounted" },
        charge.ended.0,
        usage.input,
        usage.cached,
        usage.cache_written,
        usage.output,
        usage.reasoning,
        usage.cost,
        miss.map(|miss| <&str>::from(miss.cause)),
        miss.map(|miss| miss.tokens),
        miss.zip(charge.miss_surcharge).map(|(miss, surcharge)| miss.tokens as f64 * surcharge),
        booking.id,
    ];
    rows::execute(db, sql, values)
}

impl Store {
    /// Queues a booking at once, since a request that is dropped has to book its own end. Whatever its session
    /// commits afterwards is stored after it. The future is for those who can wait for that.
    pub fn book(&self, payer: Payer, booking: Booking) -> BoxFuture<'static, ()> {
        self.writer.post(move |db| book(db, payer, &booking))
    }
}
