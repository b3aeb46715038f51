// A recording's loudest sample in each small step of time, which is all that a waveform needs.

export const PEAKS_PER_SECOND = 400;
const SLICE_SAMPLES = 1 << 19;
const DECODED_RATE = 8000;
// The browser decodes a compressed file whole, at about a gigabyte for an hour.
const LONGEST_DECODED_SECONDS = 2 * 3600;

// Throws if the browser cannot decode the file.
export async function readPeaks(file, seconds) {
  const peaks = new Float32Array(Math.ceil(seconds * PEAKS_PER_SECOND));
  const wav = await pcmLayout(file);
  if (wav) await addWav(peaks, file, wav);
  else if (seconds <= LONGEST_DECODED_SECONDS) await addDecoded(peaks, file);
  else throw new Error("too long to decode");
  let loudest = 1e-9;
  for (let index = 0; index < peaks.length; index++) loudest = Math.max(loudest, peaks[index]);
  for (let index = 0; index < peaks.length; index++) peaks[index] /= loudest;
  return peaks;
}

function add(peaks, samples, first, samplesPerSecond) {
  const scale = PEAKS_PER_SECOND / samplesPerSecond;
  for (let index = 0; index < samples.length; index++) {
    const place = Math.floor((first + index) * scale);
    const size = Math.abs(samples[index]);
    if (size > peaks[place]) peaks[place] = size;
  }
}

// Where the samples of a 16-bit WAV file are. Such files are large, and can be read a slice at a time.
async function pcmLayout(file) {
  const bytes = await file.slice(0, 1 << 16).arrayBuffer();
  const view = new DataView(bytes);
  const name = (at) => String.fromCharCode(...new Uint8Array(bytes.slice(at, at + 4)));
  if (name(0) !== "RIFF" || name(8) !== "WAVE") return null;
  let samplesPerSecond = 0;
  for (let at = 12; at + 24 <= bytes.byteLength; ) {
    const size = view.getUint32(at + 4, true);
    if (name(at) === "data") return samplesPerSecond ? { start: at + 8, samplesPerSecond } : null;
    if (name(at) === "fmt " && view.getUint16(at + 22, true) === 16) {
      samplesPerSecond = view.getUint16(at + 10, true) * view.getUint32(at + 12, true);
    }
    at += 8 + size + (size % 2);
  }
  return null;
}

async function addWav(peaks, file, { start, samplesPerSecond }) {
  for (let first = 0; start + 2 * first < file.size; first += SLICE_SAMPLES) {
    const bytes = await file.slice(start + 2 * first, start + 2 * (first + SLICE_SAMPLES)).arrayBuffer();
    add(peaks, new Int16Array(bytes, 0, bytes.byteLength >> 1), first, samplesPerSecond);
  }
}

async function addDecoded(peaks, file) {
  const decoded = await new OfflineAudioContext(1, 1, DECODED_RATE).decodeAudioData(await file.arrayBuffer());
  for (let channel = 0; channel < decoded.numberOfChannels; channel++) {
    const samples = decoded.getChannelData(channel);
    for (let first = 0; first < samples.length; first += SLICE_SAMPLES) {
      add(peaks, samples.subarray(first, first + SLICE_SAMPLES), first, DECODED_RATE);
      await new Promise((resume) => setTimeout(resume));
    }
  }
}
