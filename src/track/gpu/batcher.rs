//! Gives each face a slot in an atlas, and joins the requests of all faces and streams into shared dispatches.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};

use glam::UVec2;

use crate::gpu::{Gpu, GpuError};
use crate::render::view::BATCH;
use crate::track::gpu::atlas::{Atlas, Jobs, Slot};
use crate::track::gpu::kernels::{Kernels, Split};
use crate::track::linearise::cell::CellSums;

/// What one face asks of a round trip.
pub struct Request {
    pub atlas: Arc<Atlas>,
    pub now: Jobs,
    /// Not waited for: the adapter does it while the CPU solves.
    pub after: Jobs,
}

/// An atlas is sized for this many faces a stream. Making one for all that may come costs more than a photograph does.
const USUAL_FACES: usize = 3;

/// The sums of each request's accumulation.
type Answer = Result<Vec<Vec<CellSums>>, GpuError>;

pub struct Batcher {
    pub gpu: Gpu,
    pub split: Split,
    /// The faces that each stream follows at once.
    faces: AtomicUsize,
    streams: usize,
    /// For atlases of one slot, and of several.
    kernels: [OnceLock<Arc<Kernels>>; 2],
    atlases: Mutex<Vec<Arc<Atlas>>>,
    /// The thread that takes the requests of several streams.
    server: Option<Server>,
}

struct Server {
    inbox: Sender<(Vec<Request>, Sender<Answer>)>,
    thread: JoinHandle<()>,
}

impl Drop for Batcher {
    /// The server may hold the device last, and a driver crashes if it is closed while the process exits.
    fn drop(&mut self) {
        if let Some(Server { inbox, thread }) = self.server.take() {
            drop(inbox);
            _ = thread.join();
        }
    }
}

impl Batcher {
    /// A batcher for one stream.
    pub fn new(gpu: &Gpu) -> Self {
        let (kernels, atlases) = Default::default();
        Self {
            gpu: gpu.clone(),
            split: Split::for_adapter(gpu),
            faces: 1.into(),
            streams: 1,
            kernels,
            atlases,
            server: None,
        }
    }

    /// A batcher that any number of threads may use at once.
    pub fn shared(gpu: &Gpu, streams: usize) -> Self {
        let ((inbox, requests), mut batcher, gpu) = (mpsc::channel(), Self::new(gpu), gpu.clone());
        batcher.streams = streams;
        batcher.server = Some(Server { inbox, thread: thread::spawn(move || serve(&gpu, &requests)) });
        batcher
    }

    pub fn expect_faces(&self, count: usize) {
        self.faces.fetch_max(count, Ordering::Relaxed);
    }

    fn slots_per_atlas(&self) -> u32 {
        match self.streams.saturating_mul(self.faces.load(Ordering::Relaxed).min(USUAL_FACES)) {
            0 | 1 => 1,
            // Faces that have left keep their slots for a while.
            faces => faces.saturating_mul(2).min(BATCH) as u32,
        }
    }

    /// Compiled at the first call.
    pub fn kernels(&self) -> &Arc<Kernels> {
        let are_shared = self.slots_per_atlas() > 1;
        self.kernels[usize::from(are_shared)].get_or_init(|| Arc::new(Kernels::new(&self.gpu, are_shared, self.split)))
    }

    /// A slot for a mesh whose corners fill a texture of this size.
    pub fn slot(&self, corners: UVec2) -> Slot {
        let mut atlases = self.atlases.lock().unwrap_or_else(PoisonError::into_inner);
        atlases.iter().find_map(|atlas| atlas.take_slot(corners)).unwrap_or_else(|| {
            atlases.push(Arc::new(Atlas::new(self.kernels(), self.slots_per_atlas(), corners)));
            atlases[atlases.len() - 1].take_slot(corners).expect("a new atlas is empty")
        })
    }

    /// One round trip. When it returns, all of the requests' work has been submitted.
    pub fn run(&self, requests: Vec<Request>) -> Answer {
        let Some(server) = &self.server else { return round_trip(&self.gpu, &requests) };
        let (reply, answer) = mpsc::channel();
        _ = server.inbox.send((requests, reply));
        answer.recv().expect("the server answers every request")
    }
}

fn serve(gpu: &Gpu, inbox: &Receiver<(Vec<Request>, Sender<Answer>)>) {
    while let Ok(first) = inbox.recv() {
        let (mut requests, mut replies) = (Vec::new(), Vec::new());
        for (theirs, reply) in [first].into_iter().chain(inbox.try_iter()) {
            replies.push((theirs.len(), reply));
            requests.extend(theirs);
        }
        let mut answers = round_trip(gpu, &requests).map(Vec::into_iter);
        for (count, reply) in replies {
            _ = reply.send(answers.as_mut().map(|sums| sums.take(count).collect()).map_err(|error| error.clone()));
        }
    }
}

fn round_trip(gpu: &Gpu, requests: &[Request]) -> Answer {
    let mut places: Vec<_> = (0..requests.len()).collect();
    places.sort_by_key(|&place| Arc::as_ptr(&requests[place].atlas));
    let by_atlas: Vec<_> = places.chunk_by(|&a, &b| Arc::ptr_eq(&requests[a].atlas, &requests[b].atlas)).collect();
    let record = |part: fn(&Request) -> &Jobs| {
        let mut encoder = gpu.encoder();
        let record_atlas = |places: &&[usize]| {
            let works: Vec<_> = places.iter().map(|&place| part(&requests[place])).collect();
            requests[places[0]].atlas.record(&mut encoder, &works)
        };
        (by_atlas.iter().map(record_atlas).collect::<Vec<_>>(), encoder)
    };
    let (readbacks, encoder) = record(|request| &request.now);
    let submission = gpu.start_round_trip(encoder);
    if !requests.iter().all(|request| request.after.is_empty()) {
        gpu.submit(record(|request| &request.after).1);
    }

    let mut answers = vec![Vec::new(); requests.len()];
    for (places, readbacks) in by_atlas.iter().zip(readbacks) {
        let atlas = &requests[places[0]].atlas;
        atlas.collect(readbacks, &submission, |work, sums| answers[places[work]] = sums.to_vec())?;
    }
    Ok(answers)
}
