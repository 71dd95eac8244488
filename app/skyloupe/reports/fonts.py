"""The built-in font for Chinese, Japanese and Korean, which many machines have no font for."""

from importlib import resources

CJK_FAMILY = "WenQuanYi Micro Hei"
CJK_FONT_FILE = str(resources.files("skyloupe_resources") / "fonts" / "wqy-microhei.ttc")
