"""Models from the BioModels database, checked against its SHA-256 and kept for offline use."""

import os
import re
from pathlib import Path
from urllib.parse import quote

from ..errors import InputError

BIOMODELS_ID = re.compile(r"(BIOMD|MODEL)\d{10}")
_HEADERS = {"User-Agent": "sbml-bden"}  # the service refuses the HTTP library's own


def download(model_id: str) -> Path:
    import pooch
    import requests

    file = Path(os.environ.get("SBML_BDEN_CACHE") or pooch.os_cache("sbml-bden")) / f"{model_id}.xml"
    if file.is_file():
        return file
    base = os.environ.get("SBML_BDEN_BIOMODELS_URL", "https://www.biomodels.org").rstrip("/")
    timeout = float(os.environ.get("SBML_BDEN_TIMEOUT", "30"))
    advice = "Download the model in a browser and give its file instead."
    try:
        answer = requests.get(f"{base}/{model_id}?format=json", headers=_HEADERS, timeout=timeout)
        if answer.status_code == requests.codes.not_found:
            raise InputError(f"BioModels has no model {model_id}.")
        answer.raise_for_status()
        try:
            main = answer.json()["files"]["main"][0]
            address, checksum = f"{base}/model/download/{model_id}?filename={quote(main['name'])}", main["sha256sum"]
        except (ValueError, LookupError, TypeError):
            raise InputError(f"{base} did not answer with the files of {model_id}. {advice}") from None
        fetch = pooch.HTTPDownloader(headers=_HEADERS, timeout=timeout)
        try:
            return Path(pooch.retrieve(address, f"sha256:{checksum}", file.name, file.parent, downloader=fetch))
        except ValueError:
            raise InputError(f"What {base} sent for {model_id} does not match its checksum. {advice}") from None
    except requests.RequestException as error:
        reason = f"status {error.response.status_code}" if error.response is not None else "no answer; are you offline?"
        raise InputError(f"Cannot get {model_id} from {base} ({reason}). {advice}") from None
    except OSError as error:
        raise InputError(
            f"Cannot keep {model_id} in {file.parent} ({error.strerror or 'not writable'}). "
            "Set SBML_BDEN_CACHE to a folder that you can write in."
        ) from None
