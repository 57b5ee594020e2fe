"""A finished study in words: its findings, and how well the sampler did."""

import numpy as np
import xarray as xr

from bayesfuse.studies.bayes_factors.findings import check_findings
from bayesfuse.studies.bayes_factors.results import case_name, pooled, setting_in_words


def findings_markdown(results: xr.Dataset) -> str:
    """The settings, a table of the findings, and the sampler's diagnostics."""
    method = f"pymc, {results.draws:,} draws under each label" if results.sampler == "pymc" else "exact"
    cases = ", ".join(case_name(results, case) for case in results["case"].values)
    rows = [(finding.claim, finding.measured, finding.verdict) for finding in check_findings(results)]
    table = [("The paper finds", "Measured", "Verdict"), ("---",) * 3, *rows]
    paragraphs = [
        f"{setting_in_words(results)} Prior: {results.prior}. Sampler: {method}.",
        f"Values are in log10, and lists follow x* = {cases}. "
        "A finding is inconclusive if these replicates can neither show it nor rule it out.",
        "\n".join(f"| {' | '.join(row)} |" for row in table),
        *sampler_health(results),
    ]
    return "\n\n".join(paragraphs) + "\n"


def sampler_health(results: xr.Dataset) -> list[str]:
    """Sentences on the diagnostics and on the distance from the exact route; none without draws."""
    if results.sampler != "pymc":
        return []
    r_hat, ess, divergences = (pooled(results, name) for name in ("r_hat", "ess", "divergences"))
    sentences = [
        f"Over {len(r_hat):,} posteriors: largest R-hat {r_hat.max():.4f}, smallest ESS {ess.min():,.0f}, "
        f"divergent draws {divergences.sum():,.0f}."
    ]
    for name in ("bf1", "bf2"):
        flagged = pooled(results, f"{name}_reliable") == 0
        sentence = f"{name.upper()} is flagged as not reliable in {flagged.sum():,} of {len(flagged):,} replicates."
        if "comparison_log10_bf_exact" in results:
            gaps = np.abs(pooled(results, f"log10_{name}") - pooled(results, "log10_bf_exact"))
            far = gaps > 4 * pooled(results, f"log10_{name}_error") + pooled(results, "log10_bf_exact_error")
            sentence += (
                f" It misses the exact BF by four standard errors in {(far & flagged).sum():,} of those, "
                f"and in {(far & ~flagged).sum():,} of the rest."
            )
        sentences.append(sentence)
    return sentences
