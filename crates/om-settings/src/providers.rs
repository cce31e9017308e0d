use crate::Source;
use crate::source::Format;

/// The providers that the host's own settings use: Pi's `defaultProvider`, and omp's `modelRoles`.
pub(crate) fn named_in(host: Option<&Source>) -> Vec<String> {
    let settings = host.and_then(|source| source.parse(Format::ByExtension).ok()).unwrap_or_default();
    let roles = settings["modelRoles"].as_object().into_iter().flat_map(|roles| roles.values());
    let of_roles = roles.filter_map(|model| model.as_str()?.split_once('/')).map(|(provider, _id)| provider);
    settings["defaultProvider"].as_str().into_iter().chain(of_roles).map(String::from).collect()
}
