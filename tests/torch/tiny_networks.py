"""Small models with the layers of ResNet, BERT, ViT and Whisper's encoder, and inputs for them."""

import torch
from torch import nn
from torch.nn import functional

WIDTH, HEADS = 32, 4


def convolved(inputs, outputs, side, stride=1):
    norm = nn.BatchNorm2d(outputs)
    for each in (norm.running_mean, norm.running_var, norm.weight, norm.bias):
        nn.init.uniform_(each, 0.5, 1.5)
    return nn.Sequential(nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False), norm)


class Bottleneck(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.narrow, self.widen = convolved(inputs, 8, 1), convolved(8, outputs, 1)
        self.mix, self.shortcut = convolved(8, 8, 3, 2), convolved(inputs, outputs, 1, 2)

    def forward(self, x):
        y = self.widen(self.mix(self.narrow(x).relu_()).relu_())
        y += self.shortcut(x)
        return y.relu_()


class ResNet(nn.Sequential):
    def __init__(self):
        stem = convolved(3, 8, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)
        head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(WIDTH, 10)
        super().__init__(*stem, Bottleneck(8, WIDTH), *head)

    @staticmethod
    def inputs(batch=2, length=32):
        return [torch.randn(batch, 3, length, length)]


class Layer(nn.Module):
    def __init__(self, norms_first):
        super().__init__()
        self.norms_first = norms_first
        self.query, self.key, self.value, self.out = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.feed = nn.Sequential(nn.Linear(WIDTH, 64), nn.GELU(), nn.Linear(64, WIDTH))
        self.first, self.second = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)

    def attend(self, x, mask):
        parts = (project(x) for project in (self.query, self.key, self.value))
        heads = [part.view(*x.shape[:2], HEADS, -1).transpose(1, 2) for part in parts]
        mixed = functional.scaled_dot_product_attention(*heads, attn_mask=mask)
        return self.out(mixed.transpose(1, 2).reshape(x.shape))

    def forward(self, x, mask=None):
        if self.norms_first:
            x = x + self.attend(self.first(x), mask)
            return x + self.feed(self.second(x))
        x = self.first(x + self.attend(x, mask))
        return self.second(x + self.feed(x))


class Bert(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.places = nn.Embedding(100, WIDTH), nn.Embedding(64, WIDTH)
        self.register_buffer("positions", torch.arange(64)[None])
        self.norm, self.dropout = nn.LayerNorm(WIDTH), nn.Dropout()
        self.layer, self.pooler = Layer(norms_first=False), nn.Linear(WIDTH, WIDTH)

    def forward(self, tokens, mask):
        x = self.words(tokens) + self.places(self.positions[:, : tokens.shape[1]])
        x = self.layer(self.dropout(self.norm(x)), mask[:, None, None].bool())
        return {"states": x, "pooled": self.pooler(x[:, 0]).tanh()}

    @staticmethod
    def inputs(batch=2, length=9):
        kept = torch.randint(1, length, (batch, 1))
        return [torch.randint(100, (batch, length)), (torch.arange(length) < kept).long()]


class Vit(nn.Module):
    def __init__(self):
        super().__init__()
        self.patches = nn.Conv2d(3, WIDTH, 8, 8)
        self.token = nn.Parameter(torch.randn(1, 1, WIDTH))
        self.places = nn.Parameter(torch.randn(1, 17, WIDTH))
        self.layer = Layer(norms_first=True)
        self.norm, self.head = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 10)

    def forward(self, images):
        patches = self.patches(images).flatten(2).transpose(1, 2)
        x = torch.cat([self.token.expand(len(images), -1, -1), patches], 1) + self.places
        return self.head(self.norm(self.layer(x))[:, 0])

    inputs = staticmethod(ResNet.inputs)


class WhisperEncoder(nn.Module):
    def __init__(self):
        super().__init__()
        first, second = nn.Conv1d(8, WIDTH, 3, 1, 1), nn.Conv1d(WIDTH, WIDTH, 3, 2, 1)
        self.front = nn.Sequential(first, nn.GELU(), second, nn.GELU())
        self.places = nn.Embedding(15, WIDTH)
        self.layer, self.norm = Layer(norms_first=True), nn.LayerNorm(WIDTH)

    def forward(self, spectrogram):
        x = self.front(spectrogram).permute(0, 2, 1) + self.places.weight
        return self.norm(self.layer(x))

    @staticmethod
    def inputs():
        return [torch.randn(2, 8, 30)]
