//! The options of `--opentrack`.

use std::net::{IpAddr, ToSocketAddrs};

use anyhow::{Context, Result};
use ninelight::report::{OneEuro, OpenTrack};

use crate::cli::values::number_within;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "opentrack")]
pub struct Options {
    /// Send each pose to opentrack's "UDP over network" input. The port is 4242 unless given
    #[arg(long, value_name = "HOST:PORT", value_parser = host_and_port)]
    opentrack: Option<(String, u16)>,
    /// Send poses relative to the first one. With --show, the key R recentres at any time
    #[arg(long, alias = "recenter", requires = "opentrack")]
    recentre: bool,
    /// Steady what is sent with a One Euro filter that passes this many hertz at rest [default: 1]
    #[arg(long, value_name = "HZ", requires = "opentrack", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "1", value_parser = |text: &str| number_within(text, 0.01, 100.0))]
    smooth: Option<f64>,
}

fn host_and_port(text: &str) -> Result<(String, u16), String> {
    let bare = |host: &str| host.trim_matches(['[', ']']).to_owned();
    match text.rsplit_once(':').filter(|_| bare(text).parse::<IpAddr>().is_err()) {
        None => Ok((bare(text), OpenTrack::DEFAULT_PORT)),
        Some((host, port)) => match port.parse() {
            Ok(port @ 1..) if !host.is_empty() => Ok((bare(host), port)),
            _ => Err("expected a host and a port, such as 127.0.0.1:4242".into()),
        },
    }
}

impl Options {
    pub fn is_wanted(&self) -> bool {
        self.opentrack.is_some()
    }

    pub fn open(&self) -> Result<Option<OpenTrack>> {
        let Some((host, port)) = &self.opentrack else { return Ok(None) };
        let failure = || format!("cannot send to opentrack at {host}:{port}");
        // opentrack listens on IPv4, where `localhost` may give IPv6 first.
        let addresses = (host.as_str(), *port).to_socket_addrs().with_context(failure)?;
        let address = addresses.min_by_key(|address| address.is_ipv6()).with_context(failure)?;
        let mut sender = OpenTrack::new(address, self.smooth.map(OneEuro::new)).with_context(failure)?;
        if self.recentre {
            sender.recentre();
        }
        Ok(Some(sender))
    }
}
