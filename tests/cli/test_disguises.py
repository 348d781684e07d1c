"""Disguised words in the release build, whose ICU data is reduced."""


def test_added_accents_are_removed_with_reduced_icu_data(chaff):
    mail = "Subject: Notice\n\nyöur pâckàge ís wåiting\n".encode()
    tokens = chaff.with_release_build()("tokens", stdin=mail).stdout.decode()
    assert "body\tpackage\n" in tokens and "trait\tadded-marks\n" in tokens
