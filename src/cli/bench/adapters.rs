//! Lists and measures the adapters in child processes, each of which loads the drivers of one back end.

use std::io;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ninelight::bench::{AdapterResults, Case, Measurement, Plan, Results, Worker};
use ninelight::gpu::{Adapter, Description, GpuError};

use super::Options;
use crate::cli::{interrupt, progress, tell, this_program};

/// The program starts itself again with the same arguments. This variable then holds a back end, to list its adapters,
/// or that and a number, to measure one of them.
pub const WORKER: &str = "NINELIGHT_BENCH_WORKER";
/// However short `--timeout` is, drivers get this many seconds to load.
const LEAST_LISTING_TIME: f64 = 30.0;

fn worker(task: &str, seconds: f64) -> Worker {
    let mut command = this_program();
    command.env(WORKER, task);
    Worker::new(command, Duration::from_secs_f64(seconds))
}

/// Measures every case on every chosen adapter, up to Ctrl-C.
pub fn measure(options: &Options, cases: &[Case]) -> Result<Results> {
    let (mut listed, mut unlisted) = (Vec::new(), Vec::new());
    for backend in Adapter::backends() {
        match worker(backend, options.timeout.max(LEAST_LISTING_TIME)).adapters(interrupt::requested) {
            _ if interrupt::requested() => return Ok(Results::new()),
            Ok(adapters) => listed.extend(adapters.into_iter().zip(0..)),
            Err(cause) => {
                let reason = format!("a {backend} driver failed while the adapters were listed: {cause}");
                tell(format!("warning: {reason}"));
                let measurements = cases.iter().map(|case| Measurement::failed(case, &reason)).collect();
                let (name, backend, driver) = ("unknown".into(), backend.into(), "unknown driver".into());
                unlisted.push(AdapterResults { name, backend, driver, software: false, measurements });
            }
        }
    }
    ensure!(!listed.is_empty(), GpuError::NoAdapter);
    listed.sort_by_key(|(adapter, _)| adapter.rank());
    let (adapters, numbers): (Vec<Description>, Vec<usize>) = listed.into_iter().unzip();
    let chosen = options.adapter.iter().map(|choice| Description::matching(&adapters, choice));
    let chosen = chosen.collect::<Result<Vec<_>, _>>()?.concat();

    let mut results = Results::new();
    for (index, (adapter, number)) in adapters.into_iter().zip(numbers).enumerate() {
        if interrupt::requested() || !(chosen.is_empty() || chosen.contains(&index)) {
            continue;
        }
        tell(format!("measuring on {adapter}"));
        let task = format!("{} {number}", adapter.backend);
        let mut worker = worker(&task, Plan::longest_sampling(options.seconds) + options.timeout);
        let bar = progress::steps(cases.len());
        let measure = |case: &Case| {
            bar.set_message(case.to_string());
            worker.measure(case, interrupt::requested).inspect(|_| bar.inc(1))
        };
        results.adapters.push(AdapterResults::described(adapter, cases.iter().map_while(measure).collect()));
    }
    results.adapters.extend(unlisted.into_iter().filter(|_| chosen.is_empty()));
    Ok(results)
}

/// The child's side.
pub fn serve(options: &Options, task: &str) -> Result<()> {
    // Ctrl-C reaches this process too. The parent ends it, since an exit of its own would look like a crash.
    interrupt::catch()?;
    let Some((backend, number)) = task.split_once(' ') else {
        return Ok(Worker::serve_adapters(io::stdout(), &Adapter::of_backend(task))?);
    };
    let (plan, adapters) = (options.plan()?, Adapter::of_backend(backend));
    let adapter = adapters.get(number.parse::<usize>().context(WORKER)?).context("the adapter has gone")?;
    Ok(Worker::serve(io::stdin().lock(), io::stdout(), |case| plan.measure(adapter, case))?)
}
