//! Gets dlib's network, which its maker serves compressed.

use bzip2::read::BzDecoder;

use super::{FetchProgress, NetworkFile, NetworkSource, NetworkStore, RegisterError, download_url};

const ADDRESS: &str = "https://github.com/davisking/dlib-models/raw/2a61575dd45d818271c085ff8cd747613a48f20d";
const UNPACKED: NetworkFile = NetworkFile {
    name: "dlib_face_recognition_resnet_model_v1.dat",
    sha256: "55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30",
    places: &[],
    module: "",
};
const PACKED: NetworkFile = NetworkFile {
    name: "dlib_face_recognition_resnet_model_v1.dat.bz2",
    sha256: "abb1f61041e434465855ce81c2bd546e830d28bcbed8d27ffbe5bb408b11553a",
    ..UNPACKED
};

impl NetworkStore {
    /// The same folder, with dlib's address if `source` allows any.
    pub(in crate::register) fn of_dlib(source: &NetworkSource) -> Result<Self, RegisterError> {
        let address = (*source == NetworkSource::Auto).then(|| ADDRESS.into());
        Ok(Self { address, pythons: Vec::new(), ..Self::new(source)? })
    }

    /// The checked bytes of dlib's network.
    pub(in crate::register) fn dlib_network(
        &self,
        progress: &mut dyn FnMut(FetchProgress),
    ) -> Result<Vec<u8>, RegisterError> {
        self.load_or_unpack(UNPACKED, PACKED, progress).map_err(|cause| RegisterError::NoEmbedder {
            cause,
            address: format!("{ADDRESS}/{}", PACKED.name),
            folder: self.folder.clone(),
        })
    }

    /// The folder may hold either file. What is downloaded is kept unpacked, since unpacking takes a second.
    pub(super) fn load_or_unpack(
        &self,
        unpacked: NetworkFile,
        packed: NetworkFile,
        progress: &mut dyn FnMut(FetchProgress),
    ) -> Result<Vec<u8>, String> {
        let missing = match unpacked.load(&self.folder) {
            Ok(bytes) => return Ok(bytes),
            Err(missing) => missing.to_string(),
        };
        let unpack =
            |bytes: Vec<u8>| unpacked.read(BzDecoder::new(bytes.as_slice())).map_err(|error| error.to_string());
        if let Ok(bytes) = packed.load(&self.folder) {
            return unpack(bytes);
        }
        let url = format!("{}/{}", self.address.as_ref().ok_or(missing)?, packed.name);
        let bytes = unpack(download_url(&url, packed, progress).map_err(|error| error.to_string())?)?;
        unpacked.save(&self.folder, &bytes).map_err(|error| error.to_string())?;
        Ok(bytes)
    }
}
