"""The backbones on offer, and where their pretrained weights come from. Needs no torch."""

from dataclasses import dataclass

from medtl_gui.base.errors import MedTLError


@dataclass(frozen=True)
class Backbone:
    title: str
    url: str
    sha256: str  # its first digits; empty where none is known
    megabytes: int
    learning_rate: float  # AdamW's peak
    timm_name: str = ""
    image_size: int = 224

    @property
    def light(self) -> bool:
        """Quick enough on a CPU for many epochs, and for an overlay from several views."""
        return self.timm_name.startswith("mobilenetv3")


def _timm(title: str, name: str, sha256: str, megabytes: int, learning_rate: float) -> Backbone:
    url = f"https://huggingface.co/timm/{name}/resolve/main/model.safetensors"
    return Backbone(title, url, sha256, megabytes, learning_rate, name)


BACKBONES = {
    "mobilenetv3": _timm("MobileNetV3", "mobilenetv3_large_100.ra_in1k", "f425af34cc1cead2", 22, 1e-3),
    "efficientnet-b0": _timm("EfficientNet-B0", "efficientnet_b0.ra_in1k", "d569899762ea9b13", 21, 1e-3),
    "resnet18": _timm("ResNet-18", "resnet18.a1_in1k", "80c49dee3da4822c", 47, 1e-3),
    "resnet50": _timm("ResNet-50", "resnet50.a1_in1k", "773525d5821de224", 102, 1e-3),
    "densenet121": _timm("DenseNet-121", "densenet121.ra_in1k", "eae900d8ae5b3716", 32, 5e-4),
    "convnext-tiny": _timm("ConvNeXt-T", "convnext_tiny.fb_in22k_ft_in1k", "77b619e187de71bc", 114, 1e-4),
    "dinov2-small": _timm("DINOv2-S", "vit_small_patch14_dinov2.lvd142m", "04d27f3400d059fc", 88, 2e-5),
    "darknet53": _timm("DarkNet-53", "darknet53.c2ns_in1k", "", 167, 5e-4),
    "alexnet": Backbone(
        "AlexNet", "https://download.pytorch.org/models/alexnet-owt-7be5be79.pth", "7be5be79", 244, 2e-4
    ),
    "alexnet-2012": Backbone(
        "AlexNet (2012)",
        "https://huggingface.co/onnxmodelzoo/bvlcalexnet-12/resolve/main/bvlcalexnet-12.onnx",
        "",
        244,
        1e-4,
        image_size=227,
    ),
}


def backbone_key(name: str) -> str:
    """The catalogue's key, given that key, the title or timm's name."""

    def letters(text: str) -> str:
        return "".join(filter(str.isalnum, text.lower()))

    for key, backbone in BACKBONES.items():
        spellings = (key, backbone.title, backbone.timm_name, backbone.timm_name.partition(".")[0])
        if letters(name) in {letters(spelling) for spelling in spellings if spelling}:
            return key
    raise MedTLError(f"There is no backbone called '{name}'. Choose from: {', '.join(BACKBONES)}.")
