//! The options of `--opentrack` and `--vmc`, and their senders.

use std::net::{IpAddr, SocketAddr, ToSocketAddrs};

use anyhow::{Context, Result};
use clap::ArgGroup;
use ninelight::report::{OneEuro, OpenTrack, Vmc, VmcNames};
use ninelight::track::Tracker;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Games and avatars", group(ArgGroup::new("sender").multiple(true)))]
pub struct Options {
    /// Send each pose to opentrack's "UDP over network" input. The port is 4242 unless given
    #[arg(long, value_name = "HOST:PORT", group = "sender")]
    #[arg(value_parser = |text: &str| host_and_port(text, OpenTrack::DEFAULT_PORT))]
    opentrack: Option<(String, u16)>,
    /// Send head, eyes and expression to an avatar program, over the VMC protocol. The port is 39539 unless given
    #[arg(long, value_name = "HOST:PORT", group = "sender")]
    #[arg(value_parser = |text: &str| host_and_port(text, Vmc::DEFAULT_PORT))]
    pub vmc: Option<(String, u16)>,
    /// The names of the weights that --vmc sends
    #[arg(long, value_name = "NAMES", value_enum, default_value_t, ignore_case = true, requires = "vmc")]
    vmc_names: VmcNames,
    /// Send poses relative to the first one. With --show, the key R recentres at any time
    #[arg(long, alias = "recenter", requires = "sender")]
    recentre: bool,
}

fn host_and_port(text: &str, default_port: u16) -> Result<(String, u16), String> {
    let bare = |host: &str| host.trim_matches(['[', ']']).to_owned();
    match text.rsplit_once(':').filter(|_| bare(text).parse::<IpAddr>().is_err()) {
        // The resolver would read a lone port as an IPv4 address.
        None if text.chars().all(|c| c.is_ascii_digit()) => None,
        None => Some((bare(text), default_port)),
        Some((host, port)) => port.parse().ok().filter(|&port| port > 0 && !host.is_empty()).map(|p| (bare(host), p)),
    }
    .ok_or_else(|| format!("expected a host and a port, such as 127.0.0.1:{default_port}"))
}

impl Options {
    pub fn any_wanted(&self) -> bool {
        self.opentrack.is_some() || self.vmc.is_some()
    }

    /// `smoothing` is the filter's cut-off at rest.
    pub fn open(&self, smoothing: Option<f64>) -> Result<Vec<Sender>> {
        let (filter, mut senders) = (|| smoothing.map(OneEuro::new), Vec::new());
        if let Some(target) = &self.opentrack {
            senders.push(Sender::OpenTrack(open("opentrack", target, |address| OpenTrack::new(address, filter()))?));
        }
        if let Some(target) = &self.vmc {
            let vmc = open("the avatar program", target, |address| Vmc::new(address, filter(), self.vmc_names))?;
            senders.push(Sender::Vmc(vmc));
        }
        senders.iter_mut().filter(|_| self.recentre).for_each(Sender::recentre);
        Ok(senders)
    }
}

fn open<T>(name: &str, (host, port): &(String, u16), new: impl Fn(SocketAddr) -> std::io::Result<T>) -> Result<T> {
    let failure = || format!("cannot send to {name} at {host}:{port}");
    // These programs listen on IPv4, where `localhost` may give IPv6 first.
    let addresses = (host.as_str(), *port).to_socket_addrs().with_context(failure)?;
    new(addresses.min_by_key(|address| address.is_ipv6()).with_context(failure)?).with_context(failure)
}

pub enum Sender {
    OpenTrack(OpenTrack),
    Vmc(Vmc),
}

impl Sender {
    pub fn recentre(&mut self) {
        match self {
            Self::OpenTrack(sender) => sender.recentre(),
            Self::Vmc(sender) => sender.recentre(),
        }
    }

    /// Sends the first face of the frame that `tracker` saw last.
    pub fn send(&mut self, timestamp: f64, tracker: &Tracker) -> Result<()> {
        let pose = tracker.faces().first().map(|face| &face.pose);
        match self {
            Self::OpenTrack(sender) => sender.send(timestamp, pose).context("cannot send to opentrack"),
            Self::Vmc(sender) => {
                sender.send(timestamp, pose, tracker.expressions().first()).context("cannot send to the avatar program")
            }
        }
    }
}
