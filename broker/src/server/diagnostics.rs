//! The broker's own log: two files of bounded size. It never holds a message or a key.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use flexi_logger::{Cleanup, Criterion, DeferredNow, ErrorChannel, FileSpec, Logger, LoggerHandle, Naming};
use snaga_shared::paths::Paths;

const FILE_BYTES: u64 = 1 << 20;

pub fn path(paths: &Paths) -> PathBuf {
    paths.data.join("broker_rCURRENT.log")
}

pub fn start(paths: &Paths) -> Result<LoggerHandle> {
    let logger = Logger::try_with_str("warn, snaga_broker=info")?
        .log_to_file(FileSpec::default().directory(&paths.data).basename("broker"))
        .append()
        .rotate(Criterion::Size(FILE_BYTES), Naming::Numbers, Cleanup::KeepLogFiles(1))
        .cleanup_in_background_thread(false)
        .error_channel(ErrorChannel::DevNull)
        .format(line)
        .start()?;
    std::panic::set_hook(Box::new(|panic| log::error!("{panic}")));
    Ok(logger)
}

/// Debug quoting keeps what a server or a client said on one line, and out of the reader's terminal.
fn line(file: &mut dyn Write, now: &mut DeferredNow, record: &log::Record) -> std::io::Result<()> {
    write!(
        file,
        "{} {} {:?}",
        now.format_rfc3339(),
        record.level(),
        crate::text::head(&record.args().to_string(), 2000)
    )
}
