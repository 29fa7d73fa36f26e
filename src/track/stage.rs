//! Gives faces their seats, and runs the orders of all who wait in the same dispatches.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread;

use glam::UVec2;

use super::kernels::{CellSums, Kernels};
use super::sheet::{Seat, Sheet, Work};
use crate::gpu::{Gpu, GpuError};
use crate::render::view::BATCH;

/// What one face asks of a round trip.
pub(super) struct Order {
    pub sheet: Arc<Sheet>,
    pub now: Work,
    /// Not waited for: the adapter does it while the CPU solves.
    pub after: Work,
}

/// The sums of each order's comparison.
type Answer = Result<Vec<Vec<CellSums>>, GpuError>;

pub(super) struct Stage {
    pub gpu: Gpu,
    /// The faces that each stream follows at once.
    faces: AtomicUsize,
    streams: usize,
    /// For sheets of one seat, and of several.
    kernels: [OnceLock<Arc<Kernels>>; 2],
    sheets: Mutex<Vec<Arc<Sheet>>>,
    /// The thread that takes the orders of several streams.
    server: Option<Sender<(Vec<Order>, Sender<Answer>)>>,
}

impl Stage {
    /// A stage for one stream.
    pub fn new(gpu: &Gpu) -> Self {
        let (kernels, sheets) = Default::default();
        Self { gpu: gpu.clone(), faces: 1.into(), streams: 1, kernels, sheets, server: None }
    }

    /// A stage that any number of threads may use at once.
    pub fn shared(gpu: &Gpu, streams: usize) -> Self {
        let (server, requests) = mpsc::channel();
        let stage = Self { streams, server: Some(server), ..Self::new(gpu) };
        let gpu = gpu.clone();
        thread::spawn(move || serve(&gpu, &requests));
        stage
    }

    pub fn expect_faces(&self, count: usize) {
        self.faces.fetch_max(count, Ordering::Relaxed);
    }

    fn seats_per_sheet(&self) -> u32 {
        match self.streams.saturating_mul(self.faces.load(Ordering::Relaxed)) {
            0 | 1 => 1,
            // Faces that have left keep their seats for a while.
            faces => faces.saturating_mul(2).min(BATCH) as u32,
        }
    }

    /// Compiled at the first call.
    pub fn kernels(&self) -> &Arc<Kernels> {
        let are_shared = self.seats_per_sheet() > 1;
        self.kernels[usize::from(are_shared)].get_or_init(|| Arc::new(Kernels::new(&self.gpu, are_shared)))
    }

    /// A seat for a mesh whose corners fill a texture of this size.
    pub fn seat(&self, corners: UVec2) -> Seat {
        let mut sheets = self.sheets.lock().unwrap_or_else(PoisonError::into_inner);
        sheets.iter().find_map(|sheet| sheet.take_seat(corners)).unwrap_or_else(|| {
            sheets.push(Arc::new(Sheet::new(self.kernels(), self.seats_per_sheet(), corners)));
            sheets[sheets.len() - 1].take_seat(corners).expect("a new sheet is empty")
        })
    }

    /// One round trip. When it returns, all of the orders' work has been submitted.
    pub fn run(&self, orders: Vec<Order>) -> Answer {
        let Some(server) = &self.server else { return round_trip(&self.gpu, &orders) };
        let (reply, answer) = mpsc::channel();
        _ = server.send((orders, reply));
        answer.recv().expect("the server answers every request")
    }
}

fn serve(gpu: &Gpu, requests: &Receiver<(Vec<Order>, Sender<Answer>)>) {
    while let Ok(first) = requests.recv() {
        let (mut orders, mut replies) = (Vec::new(), Vec::new());
        for (theirs, reply) in [first].into_iter().chain(requests.try_iter()) {
            replies.push((theirs.len(), reply));
            orders.extend(theirs);
        }
        let mut answers = round_trip(gpu, &orders).map(Vec::into_iter);
        for (count, reply) in replies {
            _ = reply.send(answers.as_mut().map(|sums| sums.take(count).collect()).map_err(|error| error.clone()));
        }
    }
}

fn round_trip(gpu: &Gpu, orders: &[Order]) -> Answer {
    let mut places: Vec<_> = (0..orders.len()).collect();
    places.sort_by_key(|&place| Arc::as_ptr(&orders[place].sheet));
    let by_sheet: Vec<_> = places.chunk_by(|&a, &b| Arc::ptr_eq(&orders[a].sheet, &orders[b].sheet)).collect();
    let record = |part: fn(&Order) -> &Work| {
        let mut encoder = gpu.encoder();
        let record_sheet = |places: &&[usize]| {
            let works: Vec<_> = places.iter().map(|&place| part(&orders[place])).collect();
            orders[places[0]].sheet.record(&mut encoder, &works)
        };
        (by_sheet.iter().map(record_sheet).collect::<Vec<_>>(), encoder)
    };
    let (readbacks, encoder) = record(|order| &order.now);
    let submission = gpu.start_round_trip(encoder);
    if !orders.iter().all(|order| order.after.is_empty()) {
        gpu.submit(record(|order| &order.after).1);
    }

    let mut answers = vec![Vec::new(); orders.len()];
    for (places, readbacks) in by_sheet.iter().zip(readbacks) {
        let sheet = &orders[places[0]].sheet;
        sheet.collect(readbacks, &submission, |work, sums| answers[places[work]] = sums.to_vec())?;
    }
    Ok(answers)
}
