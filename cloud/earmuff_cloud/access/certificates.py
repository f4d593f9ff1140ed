"""The cloud's own certificate authority, which its devices trust and nothing else does."""

import ipaddress
import re
import secrets
import socket
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from earmuff.errors import EarmuffError
from earmuff_cloud.access.secret_files import read_or_create, write_secret
from earmuff_protos.transport import TLS_NAME

# A device without a battery boots with an old clock, and nobody is there to renew anything.
_VALID_FROM, _VALID_UNTIL = datetime(1970, 1, 1, tzinfo=UTC), datetime(2099, 1, 1, tzinfo=UTC)
_PEM = serialization.Encoding.PEM
_USAGES = (
    *("digital_signature", "content_commitment", "key_encipherment", "data_encipherment"),
    *("key_agreement", "key_cert_sign", "crl_sign", "encipher_only", "decipher_only"),
)


class Identity(NamedTuple):
    key: Path
    certificate: Path


def authority_pem(data_dir: Path) -> bytes:
    """The authority's certificate, made on first use."""
    return _authority(data_dir / "tls")[1].public_bytes(_PEM)


def server_identity(data_dir: Path, host_names: Iterable[str]) -> Identity:
    """Issue the cloud's certificate afresh, so that it holds the names that it has now."""
    identity = Identity(data_dir / "tls/server-key.pem", data_dir / "tls/server.pem")
    signer, authority = _authority(data_dir / "tls")
    here = socket.gethostname().lower()
    names = [TLS_NAME, "localhost", "127.0.0.1", "::1", here, f"{here}.local", *host_names]
    certificate = (
        _draft(_name("earmuff cloud"), authority.subject, _key(identity.key), "digital_signature")
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH]), critical=False)
        .add_extension(x509.SubjectAlternativeName(map(_host, dict.fromkeys(names))), False)
        .add_extension(
            x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False
        )
        .sign(signer, hashes.SHA256())
    )
    write_secret(identity.certificate, certificate.public_bytes(_PEM))
    return identity


def _authority(folder: Path) -> tuple[ec.EllipticCurvePrivateKey, x509.Certificate]:
    path, key_path = folder / "authority.pem", folder / "authority-key.pem"
    if path.exists() and not key_path.exists():
        raise _damaged(key_path)
    key = _key(key_path)

    def make() -> bytes:
        name = _name(f"earmuff authority {secrets.token_hex(4)}")
        draft = _draft(name, name, key, "key_cert_sign")
        draft = draft.add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        return draft.sign(key, hashes.SHA256()).public_bytes(_PEM)

    try:
        certificate = x509.load_pem_x509_certificate(read_or_create(path, make))
    except ValueError as error:
        raise _damaged(path) from error
    if certificate.public_key() != key.public_key():
        raise _damaged(key_path)
    return key, certificate


def _key(path: Path) -> ec.EllipticCurvePrivateKey:
    def make() -> bytes:
        return ec.generate_private_key(ec.SECP256R1()).private_bytes(
            _PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )

    try:
        key = serialization.load_pem_private_key(read_or_create(path, make), None)
    except (ValueError, TypeError) as error:
        raise _damaged(path) from error
    if not isinstance(key, ec.EllipticCurvePrivateKey):
        raise _damaged(path)
    return key


def _damaged(path: Path) -> EarmuffError:
    return EarmuffError(
        f"{path} is missing or damaged; restore it, or delete {path.parent} and enrol again"
    )


def _draft(
    subject: x509.Name, issuer: x509.Name, key: ec.EllipticCurvePrivateKey, usage: str
) -> x509.CertificateBuilder:
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(issuer)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(_VALID_FROM)
        .not_valid_after(_VALID_UNTIL)
        .add_extension(x509.KeyUsage(**{name: name == usage for name in _USAGES}), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, common_name)])


def _host(name: str) -> x509.GeneralName:
    with suppress(ValueError):
        return x509.IPAddress(ipaddress.ip_address(name))
    with suppress(ValueError):
        if re.fullmatch(r"[\w.-]+", name):
            return x509.DNSName(name.encode("idna").decode())
    raise EarmuffError(f"{name!r} cannot be in a certificate; give --host-name a name or an IP")
