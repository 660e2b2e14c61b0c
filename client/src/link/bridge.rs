//! The far end of `--host`: it joins standard input and output to this machine's broker.

use anyhow::Result;
use futures_util::StreamExt;
use snaga_shared::paths::Paths;
use snaga_shared::{Call, Hello, Identify, Message, PROTOCOL, Request, RequestId, VERSION, Welcome, frame};
use tokio::io::AsyncWriteExt;

use super::{broker, identity};

/// Copies frames both ways until either side closes.
pub async fn run() -> Result<()> {
    let mut from_client = frame::reader(tokio::io::stdin());
    let mut to_client = tokio::io::stdout();
    let hello: Hello = frame::expect(from_client.next().await)?;
    let mut wire = broker::reach(&Paths::from_environment()?, broker::PATIENCE).await?;

    // Sessions get the environment of this login, not that of the client's machine.
    let identify = Identify { environment: Some(identity::environment()), ..Identify::default() };
    wire.queue(&Call { id: RequestId(u64::MAX), request: Request::Identify(identify) })?;
    wire.receive::<Message>().await?;

    let cannot_stop = hello.stop.then(|| "run `snaga broker stop` on that machine".to_owned());
    let refusal = hello.mismatch().or(cannot_stop);
    let welcome = Welcome { protocol: PROTOCOL, version: VERSION.into(), pid: wire.broker_pid, refusal };
    frame::write(&mut to_client, &welcome).await?;
    to_client.flush().await?;

    let (mut from_broker, mut to_broker) = wire.into_halves();
    to_broker.write_all(from_client.read_buffer()).await?;
    tokio::select! {
        copied = tokio::io::copy(from_client.get_mut(), &mut to_broker) => copied?,
        copied = tokio::io::copy(&mut from_broker, &mut to_client) => copied?,
    };
    Ok(())
}
