"""Seeded images and clips, as parts of a chat message."""

import base64
import io
import tempfile

import cv2
import numpy as np
from PIL import Image


def _pixels(width, height, channels=3, seed=0):
    coarse = np.random.default_rng([width, height, seed]).integers(0, 256, (9, 9, channels), np.uint8)
    return cv2.resize(coarse, (width, height))


def _part(kind, mime, data):
    return {"type": kind, kind: {"url": f"data:{mime};base64,{base64.b64encode(data).decode()}"}}


def text(words):
    return {"type": "text", "text": words}


def image(width, height, kind="png", channels=3):
    Image.fromarray(_pixels(width, height, channels)).save(data := io.BytesIO(), kind)
    return _part("image_url", f"image/{kind}", data.getvalue())


def video(frames, fps, size=(160, 120)):
    with tempfile.NamedTemporaryFile(suffix=".mp4") as file:
        writer = cv2.VideoWriter(file.name, cv2.VideoWriter_fourcc(*"mp4v"), fps, size)
        for frame in range(frames):
            writer.write(_pixels(*size, seed=frame))
        writer.release()
        return _part("video_url", "video/mp4", file.read())
