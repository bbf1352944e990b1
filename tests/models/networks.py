"""Published PyTorch models, each with inputs for it."""

import functools

import torch
import transformers

# Of the largest magnitude in the result. In Whisper, PyTorch's own f32 is 1e-4 off its f64.
TOLERANCES = {"minilm": 1e-5, "resnet": 1e-5, "vit": 1e-5, "whisper": 1e-3}

SENTENCES = ["A cat sleeps on the warm windowsill.", "Stocks fell on Monday, after rates rose."]


def minilm():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    batch = tokenizer(SENTENCES, padding=True, return_tensors="pt")
    return transformers.AutoModel.from_pretrained(name), dict(batch)


def classifier(name):
    model = transformers.AutoModelForImageClassification.from_pretrained(name)
    smooth = torch.nn.functional.interpolate(torch.randn(1, 3, 28, 28), 224, mode="bicubic")
    return model, {"pixel_values": smooth}


def whisper_encoder():
    name = "openai/whisper-tiny"
    seconds = torch.arange(5 * 16000) / 16000
    sweep = torch.sin(400 * seconds * (1 + seconds)) + torch.randn(len(seconds)) / 10
    extract = transformers.WhisperFeatureExtractor.from_pretrained(name)
    features = extract(sweep.numpy(), sampling_rate=16000, return_tensors="pt")
    return transformers.WhisperModel.from_pretrained(name).encoder, dict(features)


MODELS = {
    "minilm": minilm,
    "resnet": functools.partial(classifier, "microsoft/resnet-50"),
    "vit": functools.partial(classifier, "google/vit-base-patch16-224"),
    "whisper": whisper_encoder,
}


def assert_close(name, device_id, actual, expected, tolerance):
    error = abs(actual - expected).max() / abs(expected).max()
    print(f"\n{name} on {device_id}: off by at most {error:.1e} of the largest value")
    assert error <= tolerance
