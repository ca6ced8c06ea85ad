"""Stands in for cert-manager: fills each Certificate's Secret as its CA issuer documents."""

import base64

from cryptography import x509

import certificates

USAGES = {"server auth": certificates.SERVER, "client auth": certificates.CLIENT}
# cert-manager's names for the bits, in the order of RFC 5280.
KEY_USAGES = ["digital signature", "content commitment", "key encipherment", "data encipherment",
              "key agreement", "cert sign", "crl sign", "encipher only", "decipher only"]


def declare(cluster):
    for kind in ("Certificate", "Issuer"):
        cluster.declare("cert-manager.io", kind)


def issue(cluster):
    issuers = {item["metadata"]["name"]: item["spec"] for item in cluster.get("issuers")["items"]}
    wanted = [item["spec"] for item in cluster.get("certificates")["items"]]
    made = {}
    for spec in sorted(wanted, key=lambda spec: not spec.get("isCA")):
        issuer = issuers[spec["issuerRef"]["name"]]
        signer = None if "selfSigned" in issuer else made[issuer["ca"]["secretName"]]
        made[spec["secretName"]] = identity = certificates.make(
            spec["commonName"], signer, spec.get("isCA", False),
            [USAGES[usage] for usage in spec["usages"] if usage in USAGES],
            [x509.DNSName(name) for name in spec.get("dnsNames", [])],
            key_usage=x509.KeyUsage(*(usage in spec["usages"] for usage in KEY_USAGES)))
        folder = certificates.write(cluster.runner.folder / "issued", identity, signer or identity)
        files = {"ca.crt": "ca.pem", "tls.crt": "cert.pem", "tls.key": "key.pem"}
        cluster.create({
            "apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/tls",
            "metadata": {"name": spec["secretName"]},
            "data": {key: base64.b64encode((folder / name).read_bytes()).decode()
                     for key, name in files.items()}})
