"""Any text as LaTeX that prints it, and that pdfLaTeX compiles with no package."""

import re
import unicodedata

_LETTERS = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_GREEK = dict(zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", _LETTERS.split(), strict=True))
_MATH = _GREEK | {"↑": "uparrow", "↓": "downarrow", "→": "rightarrow", "×": "times", "±": "pm"}
_ESCAPES = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r'\texttt{"}',
    "`": r"\`{}",
    "[": "{[}",  # after a line break it would start an optional argument
    "*": "{*}",
    "–": "--",
    "—": "---",
    "†": r"$^\dagger$",
    "‡": r"$^\ddagger$",
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"$\\{name}$" for sign, name in _MATH.items()},
}
_OTHER_SIGNS = "ßæÆœŒøØłŁı²³°·\u2018\u2019“”…"
# Grave, acute, circumflex, tilde, macron, breve, dot, diaeresis, ring, double acute and caron,
# and the cedilla.
_ACCENTED = re.compile("[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]")


def as_latex(text: str) -> str:
    return re.sub(".", _sign, unicodedata.normalize("NFC", text), flags=re.DOTALL)


def _sign(found: re.Match[str]) -> str:
    if (sign := found[0]) in _ESCAPES:
        return _ESCAPES[sign]
    if found.string.startswith("--", found.start()):
        return "-{}"
    is_accented = sign < "\u0180" and _ACCENTED.fullmatch(unicodedata.normalize("NFD", sign))
    if " " <= sign <= "~" or sign in _OTHER_SIGNS or is_accented:
        return sign
    number = rf"{{\tiny U+{ord(sign):04X}}}"
    # Only XeLaTeX and LuaLaTeX, which have `\Umathchar`, can set other scripts.
    return rf"\ifdefined\Umathchar {sign}\else{number}\fi{{}}" if sign.isprintable() else number
